//! Bounds on the input, far above real use. They keep ids within `u16` and recursion shallow.

/// Tokens in one `petri_net!`, and tokens that the schemas of one net expand to.
pub const TOKENS: usize = 200_000;
/// Brackets inside brackets.
pub const NESTING: usize = 32;
/// Nets and schemas in one `petri_net!`.
pub const ITEMS: usize = 256;
/// Members of one net.
pub const MEMBERS: usize = 1_000;
/// Schemas that use schemas.
pub const SCHEMA_DEPTH: usize = 16;
/// Operands and operators in one expression.
pub const TERMS: usize = 100;
/// Entries in one list: parameters, fields, variants, initial tokens, the parts of a color.
pub const LIST: usize = 64;
/// The parts of one tuple. The runtime converts none that is wider.
pub const TUPLE: usize = 6;
/// Rules, statements and terms in one net, once shared states are unrolled.
pub const NODES: usize = 50_000;
/// Events in one scenario, and likewise its variables and the numbers of its messages.
pub const EVENTS: usize = 10_000;
/// Tokens in one statement of a cache file, with those that lead up to it in the statements around it.
pub const OPEN_TOKENS: usize = 256;
