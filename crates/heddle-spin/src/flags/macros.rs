//! The macros with which a verifier is built.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    NoClaim,
    NoReduction,
    MegabyteLimit,
    Bitstate,
    HashCompaction,
    /// It changes how Spin searches, or compiles in what a flag of `pan` then asks for.
    Tuning,
    Unsupported,
}

/// Those that Spin's manual pages and release notes give to users.
#[rustfmt::skip]
pub const MACROS: &[(Meaning, &[&str])] = &[
    (Meaning::NoClaim, &["NOCLAIM"]),
    (Meaning::NoReduction, &["NOREDUCE"]),
    (Meaning::MegabyteLimit, &["MEMLIM"]),
    (Meaning::Bitstate, &["BITSTATE"]),
    (Meaning::HashCompaction, &["HC", "HC0", "HC1", "HC2", "HC3", "HC4"]),
    (Meaning::Tuning, &[
        "SAFETY", "NP", "NOFAIR", "NFAIR", "XUSAFE", "REACH", "CTL", "NIBIS", "NOBOUNDCHECK",
        "VECTORSZ", "MEMCNT", "COLLAPSE", "JOINPROCS", "SEPQS", "MA", "NOCOMP", "SC", "SPACE", "SFH",
        "MURMUR", "HASH32", "HASH64", "FULLSTACK", "CNTRSTACK", "RANDSTOR", "FREQ",
        "BFS", "BFS_PAR", "BFS_DISK", "BFS_LIMIT", "BFS_DSK_LIMIT", "BCS", "NCORE", "VMAX", "PMAX", "QMAX",
        "FULL_TRAIL", "SEP_STATE", "USE_DISK", "SET_WQ_SIZE", "SET_SEG_SIZE",
        "REVERSE", "P_REVERSE", "T_REVERSE", "P_RAND", "T_RAND", "PERMUTED", "RANDOMIZE",
    ]),
    (Meaning::Unsupported, &[
        "NOSTUTTER", "PRINTF", "PEG", "VAR_RANGES", "SVDUMP", "SDUMP", "CHECK", "VERBOSE", "DEBUG",
        "R_XPT", "W_XPT", "L_BOUND", "ON_EXIT",
    ]),
];

pub fn meaning(name: &str) -> Option<Meaning> {
    MACROS.iter().find(|(_, names)| names.contains(&name)).map(|(meaning, _)| *meaning)
}
