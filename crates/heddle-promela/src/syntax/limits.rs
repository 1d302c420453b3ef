//! The limits on input. Past any of them, reading stops with an error that names it.

/// The size of a model and its included files together.
pub const SOURCE_MEGABYTES: usize = 64;

/// Files open at once through `#include`.
pub const INCLUDE_DEPTH: usize = 200;

/// `#include` lines carried out in all.
pub const INCLUDES: usize = 10_000;

/// Tokens in a file, and in the model once macros and inlines are expanded.
pub const TOKENS: usize = 2_000_000;

/// Tokens that the preprocessor may read and copy, those that never reach the model included.
pub const PREPROCESSOR_STEPS: usize = 12_000_000;

/// A long name or string counts as one more token for each this many bytes.
pub const BYTES_PER_TOKEN: usize = 32;

/// Levels of brackets, statements, inline calls, prefix operators, macro arguments or `#if`, and
/// labels on one statement.
pub const NESTING: usize = 1_000;

/// The depth of an expression's tree, where each operator of `a + b + c` adds a level.
pub const EXPRESSION_DEPTH: usize = 10_000;

/// Errors reported before reading stops. As many warnings are kept.
pub const ERRORS: usize = 20;

/// The bytes kept of a statement's text.
pub const STATEMENT_TEXT: usize = 200;

/// The bytes kept of a formula's text.
pub const FORMULA_TEXT: usize = 2_000;

/// The file name in a line marker, which every position after it repeats.
pub const FILE_NAME_BYTES: usize = 4_096;

/// Integers in all variables and channels together.
pub const VALUES: u64 = 1 << 24;

/// Variables in all processes together, where each field of a struct counts as one.
pub const VARIABLES: u64 = 1_000_000;

/// Transitions, and ways for `run` to start a process, in all processes together.
pub const TRANSITIONS: usize = 2_000_000;

/// Processes alive at once, as in Spin.
pub const PROCESSES: usize = 255;

/// Channels that can exist.
pub const CHANNELS: u64 = 65_535;

/// Fields of one message, with structs flattened.
pub const MESSAGE_FIELDS: u64 = 4_096;

/// Names in one `mtype` set.
pub const MTYPE_NAMES: usize = 255;
