//! Picks the names that suites may have out of Rust text, without parsing it.

use std::collections::BTreeSet;

/// Our own macros, whose arguments never name a suite.
const OWN_MACROS: [&str; 4] = ["petri_net", "cached", "scenario", "accept"];

/// What some source files say about suites.
#[derive(Default)]
pub(crate) struct Scan {
    /// The modules under `#[scenarios]`, and each word given to a macro that could make one.
    names: BTreeSet<String>,
    /// The modules whose `#[scenarios]` has `cache = …`.
    pub with_own_cache: BTreeSet<String>,
    /// The string literals.
    pub strings: Vec<String>,
    /// Whether a suite's name is a macro's parameter.
    has_template: bool,
    /// Whether a macro builds names from parts, as `paste!` does.
    joins_words: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Text(&'a str),
    Sign(char),
}

/// What a pair of brackets holds.
#[derive(Clone, Copy, PartialEq)]
enum Context {
    Items,
    /// A function's body or one of our macros. No test can be in there.
    Closed,
    MacroArguments,
    MacroRules,
}

impl Scan {
    /// Whether a suite may have this name and keep its cache in the usual place.
    pub fn may_declare(&self, name: &str) -> bool {
        self.names.contains(name.trim_start_matches("r#")) || self.has_template && self.joins_words
    }

    pub fn read(&mut self, text: &str) {
        use Token::{Sign, Text, Word};
        let tokens = tokens(text);
        let mut context = Context::Items;
        let mut outer: Vec<(char, Context)> = Vec::new();
        // The depth of the `fn` whose body is still to come.
        let mut signature = None;
        // How many attributes since the last module have named a net, and how many a cache.
        let mut models = 0;
        let mut caches = 0;
        for (position, token) in tokens.iter().enumerate() {
            let before = &tokens[..position];
            let after = &tokens[position + 1..];
            let in_attribute = || outer.iter().any(|(bracket, _)| *bracket == '[');
            match *token {
                Sign(bracket @ ('(' | '[' | '{')) => {
                    self.joins_words |= bracket == '[' && after.first() == Some(&Sign('<'));
                    let is_body = bracket == '{' && signature == Some(outer.len());
                    outer.push((bracket, context));
                    context = match (context, before) {
                        (Context::Closed | Context::MacroArguments, _) => context,
                        (_, [.., Word("macro_rules"), Sign('!'), Word(_)]) => Context::MacroRules,
                        (_, [.., Word(name), Sign('!')]) if OWN_MACROS.contains(name) => {
                            Context::Closed
                        }
                        (_, [.., Word(_), Sign('!')]) => Context::MacroArguments,
                        _ if is_body => Context::Closed,
                        _ => context,
                    };
                }
                Sign(bracket @ (')' | ']' | '}')) => {
                    context = outer.pop().map_or(Context::Items, |(_, context)| context);
                    signature.take_if(|depth| *depth > outer.len() || bracket == '}');
                }
                Sign(';') if signature == Some(outer.len()) => signature = None,
                Sign(_) => {}
                Text(text) => self.strings.push(text.to_owned()),
                Word("fn") if context == Context::Items => signature = Some(outer.len()),
                Word("mod") => {
                    match after {
                        [Word(name), Sign('{'), ..] if caches > 0 && caches >= models => {
                            self.with_own_cache.insert((*name).to_owned());
                        }
                        [Word(name), ..] if models > 0 || context == Context::MacroRules => {
                            self.names.insert((*name).to_owned());
                        }
                        [Sign(sign), ..] if models > 0 => {
                            self.has_template = true;
                            self.joins_words |= *sign != '$' || after.get(1) == Some(&Sign('{'));
                        }
                        _ => {}
                    }
                    models = 0;
                    caches = 0;
                }
                Word(word) => {
                    match (word, after.first()) {
                        ("scenarios", Some(Sign('(' | ']'))) if in_attribute() => models += 1,
                        // The attribute may be imported under another name.
                        ("model", Some(Sign('='))) if in_attribute() => models = models.max(1),
                        ("cache", Some(Sign('='))) if models > 0 && in_attribute() => caches += 1,
                        _ => {}
                    }
                    if context == Context::MacroArguments {
                        self.names.insert(word.to_owned());
                    }
                }
            }
        }
    }
}

/// The words, string literals and signs of Rust text, without its comments.
fn tokens(text: &str) -> Vec<Token<'_>> {
    let is_word = |c: char| c.is_alphanumeric() || c == '_';
    let mut tokens = Vec::new();
    let mut rest = text.trim_start();
    while let Some(first) = rest.chars().next() {
        let length = if rest.starts_with("//") {
            rest.find('\n').unwrap_or(rest.len())
        } else if rest.starts_with("/*") {
            comment_length(rest)
        } else if let Some((content, length)) = string(rest) {
            tokens.push(Token::Text(content));
            length
        } else if let Some(length) = character_length(rest) {
            length
        } else if rest.starts_with("r#") {
            2
        } else if is_word(first) {
            let length = rest.find(|c| !is_word(c)).unwrap_or(rest.len());
            tokens.push(Token::Word(&rest[..length]));
            length
        } else {
            tokens.push(Token::Sign(first));
            first.len_utf8()
        };
        rest = rest[length..].trim_start();
    }
    tokens
}

fn comment_length(text: &str) -> usize {
    let mut depth = 0;
    let mut position = 0;
    while let Some(pair) = text.as_bytes().get(position..position + 2) {
        match pair {
            b"/*" => depth += 1,
            b"*/" if depth == 1 => return position + 2,
            b"*/" => depth -= 1,
            _ => {
                position += 1;
                continue;
            }
        }
        position += 2;
    }
    text.len()
}

/// The content and the length of the string literal with which `text` begins.
fn string(text: &str) -> Option<(&str, usize)> {
    let unprefixed = text.strip_prefix(['b', 'c']).unwrap_or(text);
    if let Some(raw) = unprefixed.strip_prefix('r') {
        let quoted = raw.trim_start_matches('#');
        let body = quoted.strip_prefix('"')?;
        let end = format!("\"{}", &raw[..raw.len() - quoted.len()]);
        let (content, rest) = body.split_once(&end)?;
        return Some((content, text.len() - rest.len()));
    }
    let body = unprefixed.strip_prefix('"')?;
    let mut escaped = false;
    let end = body.find(|c| {
        let is_end = c == '"' && !escaped;
        escaped = c == '\\' && !escaped;
        is_end
    })?;
    Some((&body[..end], text.len() - body.len() + end + 1))
}

/// The length of the character literal with which `text` begins. A lifetime is none.
fn character_length(text: &str) -> Option<usize> {
    let body = text.strip_prefix('\'')?;
    let first = body.chars().next()?;
    if first == '\\' {
        return Some(body.get(2..)?.find('\'')? + 4);
    }
    let length = first.len_utf8();
    body[length..].starts_with('\'').then_some(length + 2)
}
