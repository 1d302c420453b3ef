//! Tokens, and the table of their spellings.

use std::rc::Rc;

use logos::{Lexer, Logos};
use rustc_hash::FxHashMap;

use super::ast::BinaryOperator;
use super::{Span, limits};

/// How tightly `->` and `<->` bind in a formula.
pub const IMPLICATION_LEVEL: u8 = 1;
/// How tightly `U`, `W` and `V` bind.
pub const UNTIL_LEVEL: u8 = 4;

/// The preprocessor and the parser share these. The order matters to [`Kind::is_word`] and
/// [`Kind::has_one_spelling`].
#[derive(Logos, Clone, Copy, Debug, PartialEq, Eq)]
#[logos(source = [u8])]
#[logos(skip br"[ \t\x0B\x0C]+")]
#[rustfmt::skip]
pub enum Kind {
    /// Never lexed: closes a file, a formula, an inline's body or a macro's argument.
    End,
    /// Never lexed: the point where a macro's replacement has been read.
    MacroEnd,
    /// Never lexed: a line end that separates statements.
    LineEnd,

    #[token(b"\n")] Newline,
    #[token(b"//", line_comment)] #[token(b"/*", block_comment)] Comment,
    OpenComment,
    #[token(b"\0")] Nul,

    /// As in C, this takes in the letters and dots that follow, until preprocessing is over.
    #[regex(br"\.?[0-9]", number)] Number,
    #[token(b"\"", quoted)] String,
    #[token(b"'", quoted)] #[token(b"'''")] Character,
    /// A quote with no partner, and the rest of its line.
    OpenQuote,
    Other,

    #[token(b"(")] OpenParenthesis,
    #[token(b")")] CloseParenthesis,
    #[token(b"[")] OpenBracket,
    #[token(b"]")] CloseBracket,
    #[token(b"{")] OpenBrace,
    #[token(b"}")] CloseBrace,
    #[token(b",")] Comma,
    #[token(b";")] Semicolon,
    #[token(b":")] Colon,
    #[token(b"::")] DoubleColon,
    #[token(b".")] Dot,
    #[token(b"..")] DoubleDot,
    #[token(b"...")] Ellipsis,
    #[token(b"->")] Arrow,
    #[token(b"@")] At,
    #[token(b"#")] Hash,
    #[token(b"##")] DoubleHash,
    #[token(b"?")] Question,
    #[token(b"!")] Bang,
    #[token(b"~")] Tilde,
    #[token(b"=")] Assign,
    #[token(b"++")] Increment,
    #[token(b"--")] Decrement,
    #[token(b"+")] Plus,
    #[token(b"-")] Minus,
    #[token(b"*")] Star,
    #[token(b"/")] Slash,
    #[token(b"%")] Percent,
    #[token(b"&")] Ampersand,
    #[token(b"|")] Bar,
    #[token(b"^")] Caret,
    #[token(b"<<")] ShiftLeft,
    #[token(b">>")] ShiftRight,
    #[token(b"==")] Equal,
    #[token(b"!=")] NotEqual,
    #[token(b"<")] Less,
    #[token(b"<=")] LessOrEqual,
    #[token(b">")] Greater,
    #[token(b">=")] GreaterOrEqual,
    #[token(b"&&")] And,
    #[token(b"||")] Or,

    #[token(b"active")] Active,
    #[token(b"assert")] Assert,
    #[token(b"atomic")] Atomic,
    #[token(b"bit")] Bit,
    #[token(b"bool")] Bool,
    #[token(b"break")] Break,
    #[token(b"byte")] Byte,
    #[token(b"chan")] Chan,
    #[token(b"D_proctype")] DProctype,
    #[token(b"d_step")] DStep,
    #[token(b"do")] Do,
    #[token(b"else")] Else,
    #[token(b"empty")] Empty,
    #[token(b"enabled")] Enabled,
    #[token(b"eval")] Eval,
    #[token(b"false")] False,
    #[token(b"fi")] Fi,
    #[token(b"for")] For,
    #[token(b"full")] Full,
    #[token(b"get_priority")] GetPriority,
    #[token(b"goto")] Goto,
    #[token(b"hidden")] Hidden,
    #[token(b"if")] If,
    #[token(b"init")] Init,
    #[token(b"inline")] Inline,
    #[token(b"int")] Int,
    #[token(b"len")] Len,
    #[token(b"local")] Local,
    #[token(b"ltl")] Ltl,
    #[token(b"mtype")] Mtype,
    #[token(b"nempty")] NotEmpty,
    #[token(b"never")] Never,
    #[token(b"nfull")] NotFull,
    #[token(b"notrace")] NoTrace,
    #[token(b"np_")] NonProgress,
    #[token(b"od")] Od,
    #[token(b"of")] Of,
    #[token(b"pc_value")] PcValue,
    #[token(b"pid")] Pid,
    #[token(b"printf")] Printf,
    #[token(b"printm")] Printm,
    #[token(b"priority")] Priority,
    #[token(b"proctype")] Proctype,
    #[token(b"provided")] Provided,
    #[token(b"return")] Return,
    #[token(b"run")] Run,
    #[token(b"select")] Select,
    #[token(b"set_priority")] SetPriority,
    #[token(b"short")] Short,
    #[token(b"show")] Show,
    #[token(b"skip")] Skip,
    #[token(b"timeout")] Timeout,
    #[token(b"trace")] Trace,
    #[token(b"true")] True,
    #[token(b"typedef")] Typedef,
    #[token(b"unless")] Unless,
    #[token(b"unsigned")] Unsigned,
    #[token(b"xr")] Xr,
    #[token(b"xs")] Xs,

    #[token(b"c_code")] #[token(b"c_decl")] #[token(b"c_expr")] #[token(b"c_state")] #[token(b"c_track")]
    EmbeddedC,
    #[regex(br"[A-Za-z_][A-Za-z0-9_]*", priority = 2)] Name,
    /// A word that may name a macro but nothing in Promela.
    #[regex(br"[A-Za-z_$\x80-\xFF][A-Za-z0-9_$\x80-\xFF]*", priority = 1)] ForeignName,
}

impl Kind {
    /// Whether the preprocessor, which knows no keywords, takes this for a name.
    pub fn is_word(self) -> bool {
        self as u8 >= Self::Active as u8
    }

    /// The operator, and how tightly it binds in both C and Promela. The levels left free are
    /// [`IMPLICATION_LEVEL`] and [`UNTIL_LEVEL`].
    pub fn binary_operator(self) -> Option<(BinaryOperator, u8)> {
        Some(match self {
            Self::Or => (BinaryOperator::Or, 2),
            Self::And => (BinaryOperator::And, 3),
            Self::Bar => (BinaryOperator::BitOr, 5),
            Self::Caret => (BinaryOperator::BitXor, 6),
            Self::Ampersand => (BinaryOperator::BitAnd, 7),
            Self::Equal => (BinaryOperator::Equal, 8),
            Self::NotEqual => (BinaryOperator::NotEqual, 8),
            Self::Less => (BinaryOperator::Less, 9),
            Self::LessOrEqual => (BinaryOperator::LessOrEqual, 9),
            Self::Greater => (BinaryOperator::Greater, 9),
            Self::GreaterOrEqual => (BinaryOperator::GreaterOrEqual, 9),
            Self::ShiftLeft => (BinaryOperator::ShiftLeft, 10),
            Self::ShiftRight => (BinaryOperator::ShiftRight, 10),
            Self::Plus => (BinaryOperator::Add, 11),
            Self::Minus => (BinaryOperator::Subtract, 11),
            Self::Star => (BinaryOperator::Multiply, 12),
            Self::Slash => (BinaryOperator::Divide, 12),
            Self::Percent => (BinaryOperator::Remainder, 12),
            _ => return None,
        })
    }

    fn has_one_spelling(self) -> bool {
        (Self::OpenParenthesis as u8..=Self::Xs as u8).contains(&(self as u8))
    }
}

fn line_comment(lexer: &mut Lexer<Kind>) {
    let rest = lexer.remainder();
    lexer.bump(rest.iter().position(|&byte| byte == b'\n').unwrap_or(rest.len()));
}

fn block_comment(lexer: &mut Lexer<Kind>) -> Kind {
    let Some(length) = lexer.remainder().windows(2).position(|pair| pair == b"*/") else {
        return Kind::OpenComment;
    };
    lexer.bump(length + 2);
    Kind::Comment
}

fn number(lexer: &mut Lexer<Kind>) {
    let mut after_exponent = false;
    let continues = |byte: &&u8| {
        let is_sign = after_exponent && matches!(byte, b'+' | b'-');
        after_exponent = matches!(byte, b'e' | b'E' | b'p' | b'P');
        is_sign || byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.')
    };
    lexer.bump(lexer.remainder().iter().take_while(continues).count());
}

fn quoted(lexer: &mut Lexer<Kind>) -> Kind {
    let quote = lexer.slice()[0];
    let rest = lexer.remainder();
    let mut length = 0;
    let mut escaped = false;
    // In Shift-JIS and GBK, the second byte of a character may look like a backslash. The quote
    // after such a byte closes the string if no other does.
    let mut doubtful_end = None;
    while length < rest.len() && rest[length] != b'\n' && (escaped || rest[length] != quote) {
        if rest[length] == quote && length >= 2 && !rest[length - 2].is_ascii() {
            doubtful_end = Some(length);
        }
        escaped = !escaped && rest[length] == b'\\';
        length += 1;
    }
    let end = if rest.get(length) == Some(&quote) { Some(length) } else { doubtful_end };
    lexer.bump(end.map_or(length, |end| end + 1));
    match (end, quote) {
        (None, _) => Kind::OpenQuote,
        (_, b'"') => Kind::String,
        _ => Kind::Character,
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Token {
    pub kind: Kind,
    /// White space or a comment comes before it.
    pub spaced: bool,
    pub line: LineBreak,
    /// It named a macro inside that macro's own replacement, and so is never replaced.
    pub painted: bool,
    pub symbol: Symbol,
    pub span: Span,
}

/// What lies between a token and the one before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LineBreak {
    None,
    /// A line end inside a comment or after a backslash. A directive carries on past it.
    Soft,
    Hard,
}

impl Token {
    pub fn new(kind: Kind, symbol: Symbol, span: Span) -> Self {
        Self { kind, spaced: false, line: LineBreak::None, painted: false, symbol, span }
    }

    pub fn end(span: Span) -> Self {
        Self { line: LineBreak::Hard, ..Self::new(Kind::End, Symbol::EMPTY, span) }
    }

    pub fn starts_line(&self) -> bool {
        self.line == LineBreak::Hard
    }
}

/// A spelling. Equal spellings have equal symbols.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Symbol(u32);

impl Symbol {
    pub const EMPTY: Self = Self(0);

    pub fn index(self) -> usize {
        self.0 as usize
    }
}

pub struct Symbols {
    spellings: Vec<Rc<str>>,
    by_spelling: FxHashMap<Rc<str>, Symbol>,
    /// Spares keywords and punctuation the hashing.
    by_kind: [Symbol; Kind::EmbeddedC as usize],
}

impl Default for Symbols {
    fn default() -> Self {
        Self {
            spellings: vec!["".into()],
            by_spelling: FxHashMap::default(),
            by_kind: [Symbol::EMPTY; Kind::EmbeddedC as usize],
        }
    }
}

impl Symbols {
    pub fn intern(&mut self, kind: Kind, spelling: &str) -> Symbol {
        if !kind.has_one_spelling() {
            return self.by_spelling.get(spelling).copied().unwrap_or_else(|| self.add(spelling));
        }
        if self.by_kind[kind as usize] == Symbol::EMPTY {
            self.by_kind[kind as usize] = self.add(spelling);
        }
        self.by_kind[kind as usize]
    }

    fn add(&mut self, spelling: &str) -> Symbol {
        let symbol = Symbol(self.spellings.len() as u32);
        let spelling = Rc::<str>::from(spelling);
        self.spellings.push(spelling.clone());
        self.by_spelling.insert(spelling, symbol);
        symbol
    }

    pub fn count(&self) -> usize {
        self.spellings.len()
    }

    pub fn spelling(&self, token: &Token) -> &str {
        &self.spellings[token.symbol.index()]
    }

    /// What `token` counts for against [`limits::TOKENS`].
    pub fn weight(&self, token: &Token) -> usize {
        1 + self.spelling(token).len() / limits::BYTES_PER_TOKEN
    }

    /// Whether `right` needs a space before it so as not to merge with `left`.
    pub fn would_merge(&self, left: &Token, right: &Token) -> bool {
        let is_wordlike = |token: &Token| token.kind.is_word() || token.kind == Kind::Number;
        let (Some(last), Some(first)) =
            (self.spelling(left).bytes().last(), self.spelling(right).bytes().next())
        else {
            return false;
        };
        (is_wordlike(left) && is_wordlike(right))
            || matches!(
                &[last, first],
                b"::"
                    | b".."
                    | b"->"
                    | b"##"
                    | b"++"
                    | b"--"
                    | b"<<"
                    | b">>"
                    | b"=="
                    | b"!="
                    | b"<="
                    | b">="
                    | b"&&"
                    | b"||"
                    | b"//"
                    | b"/*"
                    | b"''"
            )
    }
}

/// The text of a string literal, with C's escapes decoded.
pub fn unescape(literal: &str) -> String {
    let mut text = String::with_capacity(literal.len());
    let mut rest = &literal[1..literal.len() - 1];
    while let Some((plain, escape)) = rest.split_once('\\') {
        text.push_str(plain);
        let code = |skip: usize, radix: u32, most: usize| {
            let digits = escape[skip..].chars().take(most).take_while(|digit| digit.is_digit(radix)).count();
            let value = u8::from_str_radix(&escape[skip..skip + digits], radix).ok()?;
            Some((char::from(value), skip + digits))
        };
        let (character, length) = match escape.chars().next() {
            None => ('\\', 0),
            Some('a') => ('\x07', 1),
            Some('b') => ('\x08', 1),
            Some('e') => ('\x1B', 1),
            Some('f') => ('\x0C', 1),
            Some('n') => ('\n', 1),
            Some('r') => ('\r', 1),
            Some('t') => ('\t', 1),
            Some('v') => ('\x0B', 1),
            Some('x') => code(1, 16, 2).unwrap_or(('x', 1)),
            Some(other) => code(0, 8, 3).unwrap_or((other, other.len_utf8())),
        };
        text.push(character);
        rest = &escape[length..];
    }
    text + rest
}

/// The string literal that [`unescape`] reads as `text`.
pub fn string_literal(text: &str) -> String {
    format!(
        "\"{}\"",
        text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n").replace('\r', "\\r")
    )
}
