//! Parses a drafted net, and checks that each rule has a doc comment that either quotes the
//! library's docs or is marked as a guess. A quotation must occur in those docs, so the LLM cannot
//! invent a promise.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

use crate::library::Signature;

const GUESS: &str = "Guess:";
const SKIP: &str = "// skip:";
/// The keywords of members that state nothing about the library's behaviour, and so need no
/// quotation.
const DECLARATIONS: [&str; 9] = [
    "const",
    "color",
    "place",
    "handle",
    "effect",
    "scenario",
    "legal",
    "near_legal",
    "concurrent",
];
/// The keywords that can begin a rule of an operation. A case begins with its class instead.
const RULE_KEYWORDS: [&str; 9] = [
    "step",
    "auto",
    "create",
    "cancel",
    "may",
    "stale",
    "contended",
    "after",
    "each",
];

/// What was learnt from a reply's `petri_net!`.
pub struct DraftedNet {
    /// The net to test.
    pub name: String,
    /// How many rules quote the docs, and how many are guesses.
    pub quotes: usize,
    pub guesses: usize,
    /// The library's docs, normalized as quotations are.
    docs: String,
    errors: Vec<String>,
}

/// An item, a member, a rule or a statement: its doc comment, its tokens, and the block that ends
/// it.
#[derive(Default)]
struct Entry {
    doc: String,
    head: Vec<TokenTree>,
    block: Option<TokenStream>,
}

/// The operations that the reply says the library lacks.
pub fn skipped(code: &str) -> Vec<String> {
    let lists = code
        .lines()
        .filter_map(|line| line.trim().strip_prefix(SKIP));
    let names = lists.flat_map(|list| list.split(',')).map(str::trim);
    names
        .filter(|name| !name.is_empty())
        .map(str::to_owned)
        .collect()
}

pub fn read(code: &str, library: &[Signature]) -> Result<DraftedNet, Vec<String>> {
    let file = syn::parse_file(code).map_err(|error| vec![format!("it is not Rust: {error}")])?;
    let is_petri_net = |path: &syn::Path| {
        path.segments
            .iter()
            .map(|segment| segment.ident.to_string())
            .eq(["syncpetri", "petri_net"])
    };
    let tokens = match (&file.attrs[..], &file.items[..]) {
        ([], [syn::Item::Macro(item)]) if item.attrs.is_empty() && is_petri_net(&item.mac.path) => {
            item.mac.tokens.clone()
        }
        _ => {
            return Err(vec![
                "write one `syncpetri::petri_net! { … }`, and nothing else".to_owned(),
            ]);
        }
    };
    let lines = library.iter().flat_map(|signature| &signature.source);
    let docs = lines.filter(|line| line.trim_start().starts_with("//"));
    let mut drafted = DraftedNet {
        name: String::new(),
        quotes: 0,
        guesses: 0,
        docs: docs.map(|line| normalized(line)).collect(),
        errors: Vec::new(),
    };
    entries(tokens)
        .into_iter()
        .for_each(|item| drafted.check_item(item));
    if drafted.name.is_empty() {
        drafted.errors.push("there is no `net`".to_owned());
    }
    if drafted.errors.is_empty() {
        Ok(drafted)
    } else {
        Err(drafted.errors)
    }
}

impl DraftedNet {
    fn check_item(&mut self, item: Entry) {
        let mut words = item
            .head
            .iter()
            .map(ToString::to_string)
            .skip_while(|word| word != "net");
        let Some(name) = words.nth(1) else {
            return self
                .errors
                .push(format!("`{}` is not a `net`", item.label()));
        };
        self.name = name;
        for member in entries(item.block.unwrap_or_default()) {
            if !DECLARATIONS.contains(&member.first_word().as_str()) {
                self.check_member(member);
            }
        }
    }

    fn check_member(&mut self, member: Entry) {
        let is_op = member
            .head
            .iter()
            .take(3)
            .any(|word| word.to_string() == "op");
        let inner = entries(member.block.clone().filter(|_| is_op).unwrap_or_default());
        if inner.first().is_some_and(Entry::is_rule) {
            self.check_rules(&member.label(), inner);
        } else {
            self.check_citation(&format!("`{}`", member.label()), &member.doc);
        }
    }

    fn check_rules(&mut self, op: &str, rules: Vec<Entry>) {
        for rule in rules {
            if rule.first_word() == "state" {
                self.check_rules(op, entries(rule.block.unwrap_or_default()));
            } else {
                self.check_citation(&format!("`{}` in `{op}`", rule.label()), &rule.doc);
            }
        }
    }

    /// Counts `doc` as a guess or a quotation, or records an error about `what`.
    fn check_citation(&mut self, what: &str, doc: &str) {
        if doc.contains(GUESS) {
            self.guesses += 1;
            return;
        }
        let quoted = doc.split(['"', '“', '”']).skip(1).step_by(2);
        let quotes: Vec<_> = quoted
            .filter(|quote| !normalized(quote).is_empty())
            .collect();
        match quotes
            .iter()
            .find(|quote| !self.docs.contains(&normalized(quote)))
        {
            Some(quote) => self.errors.push(format!(
                "{what} quotes \"{quote}\", which the docs do not say"
            )),
            None if quotes.is_empty() => self.errors.push(format!(
                "{what} needs a doc comment that quotes the docs, or begins with `{GUESS}`"
            )),
            None => self.quotes += 1,
        }
    }
}

impl Entry {
    fn first_word(&self) -> String {
        self.head
            .first()
            .map(ToString::to_string)
            .unwrap_or_default()
    }

    fn label(&self) -> String {
        let words = self
            .head
            .iter()
            .take_while(|token| matches!(token, TokenTree::Ident(_)));
        words.map(ToString::to_string).collect::<Vec<_>>().join(" ")
    }

    fn is_rule(&self) -> bool {
        let word = self.first_word();
        let is_case = word.starts_with(char::is_uppercase) && self.head.len() <= 2;
        self.block.is_some()
            && (is_case || word == "state" || RULE_KEYWORDS.contains(&word.as_str()))
    }
}

/// Splits tokens into entries. An entry ends at a `;`, or after a block that is not part of an
/// expression.
fn entries(tokens: TokenStream) -> Vec<Entry> {
    let mut entries = Vec::new();
    let mut entry = Entry::default();
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        // An `if` expression has two blocks. So the next block belongs to one if there are fewer
        // than two for each `if` so far.
        let is_expression = ["const", "place", "probe", "invariant"]
            .contains(&entry.first_word().as_str())
            || entry
                .head
                .iter()
                .filter(|token| token.to_string() == "if")
                .count()
                > entry
                    .head
                    .iter()
                    .filter(|token| token.to_string().starts_with('{'))
                    .count()
                    / 2;
        match token {
            TokenTree::Punct(punct) if punct.as_char() == '#' => {
                entry.doc.extend(tokens.next().and_then(doc_text))
            }
            TokenTree::Punct(punct) if punct.as_char() == ';' => {
                entries.push(std::mem::take(&mut entry))
            }
            TokenTree::Group(group) if group.delimiter() == Delimiter::Brace && !is_expression => {
                entry.block = Some(group.stream());
                entries.push(std::mem::take(&mut entry));
            }
            token => entry.head.push(token),
        }
    }
    entries.retain(|entry| !entry.head.is_empty());
    entries
}

fn doc_text(attribute: TokenTree) -> Option<String> {
    let TokenTree::Group(group) = attribute else {
        return None;
    };
    let text = group.stream().into_iter().last()?;
    Some(syn::parse2::<syn::LitStr>(text.into()).ok()?.value())
}

/// Keeps only letters and digits, in lower case, so that a quotation matches despite markup and
/// line breaks.
fn normalized(text: &str) -> String {
    text.to_lowercase()
        .replace(|c: char| !c.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read_net(members: &str) -> Result<DraftedNet, Vec<String>> {
        let library = Signature {
            path: String::new(),
            source: vec![
                "/// Gives [`None`] if it is empty.".into(),
                "pub fn pop();".into(),
            ],
        };
        let code = format!(
            "syncpetri::petri_net! {{ net a<const N: u32> {{ {members} }} net b = a<1>; }}"
        );
        read(&code, &[library])
    }

    #[test]
    fn each_rule_quotes_or_guesses() {
        let drafted = read_net(
            "color Mode: enum { A };
             /// Guess: it adds one.
             op push(&Q) -> if Buf > 0 { 1 } else { 0 } { if Buf == 0 { put Buf; } }
             async op pop(&Q) {
                 /// \"gives None if
                 /// it is empty\"
                 Empty {}
                 state S {
                     /// Guess: it may wait.
                     may step { goto S; }
                 }
             }",
        );
        let drafted = drafted.unwrap();
        assert_eq!(
            (&*drafted.name, drafted.quotes, drafted.guesses),
            ("b", 1, 2)
        );
    }

    #[test]
    fn a_missing_or_invented_quotation_is_refused() {
        for (members, why) in [
            ("probe len(&Q) = 0;", "`probe len` needs"),
            (
                "/// Guess: all.\nop pop(&Q) { Got(m) {} }",
                "`Got` in `op pop` needs",
            ),
            ("/// \"It is fair\"\nclone clone(Q);", "do not say"),
            ("/// \"pub fn pop\"\nop pop(&Q) {}", "do not say"),
            ("/// \"\"\nop pop(&Q) {}", "needs"),
        ] {
            let errors = read_net(members).err().unwrap();
            assert!(errors[0].contains(why), "{errors:?}");
        }
    }

    #[test]
    fn other_code_is_refused() {
        for code in [
            "syncpetri::petri_net! { net a {} } fn f() {}",
            "include! { \"x\" }",
        ] {
            assert!(read(code, &[]).err().unwrap()[0].contains("nothing else"));
        }
    }
}
