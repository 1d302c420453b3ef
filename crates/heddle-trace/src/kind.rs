//! The kinds of event that mean something to the analyses.

macro_rules! kinds {
    ($($variant:ident $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
        pub enum Kind {
            $($variant,)*
            /// A word of the user's own.
            Other,
        }

        impl Kind {
            /// All but [`Kind::Other`], in the order of their discriminants.
            pub const KNOWN: &[Self] = &[$(Self::$variant,)*];

            pub fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)*
                    Self::Other => "other",
                }
            }

            pub fn named(name: &str) -> Self {
                match name {
                    $($name => Self::$variant,)*
                    _ => Self::Other,
                }
            }
        }
    };
}

// The steps of a call are in the order in which they happen.
kinds! {
    Step "step",
    Send "send",
    Receive "receive",
    Wait "wait",
    Channel "channel",
    Spawn "spawn",
    Exit "exit",
    Join "join",
    Crash "crash",
    Recover "recover",
    Timer "timer",
    Call "call",
    Relay "relay",
    Queue "queue",
    Dispatch "dispatch",
    Accept "accept",
    Return "return",
    Reject "reject",
    Result "result",
    Begin "begin",
    End "end",
    Mark "mark",
    Print "print",
}

impl Kind {
    pub fn is_call_step(self) -> bool {
        (Self::Call..=Self::Result).contains(&self)
    }
}

impl From<Kind> for String {
    fn from(kind: Kind) -> Self {
        kind.name().to_owned()
    }
}
