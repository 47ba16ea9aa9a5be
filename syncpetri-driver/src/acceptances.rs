//! Reads `syncpetri.toml`, in which a user accepts findings of test functions.
//!
//! A TOML parser would add seconds to each first build, so this reads only what the file needs:
//! `[[accept]]` tables of strings on one line each.

use std::path::Path;
use std::{fs, io};

use syncpetri_protocol::Acceptance;

const FILE: &str = "syncpetri.toml";

#[derive(Debug, Default, PartialEq)]
struct Table {
    line: usize,
    /// A test's full name. If it ends in `*`, the start of such names.
    test: Option<String>,
    place: Option<String>,
    finding: Option<String>,
    reason: Option<String>,
}

/// Those for this test, from the nearest file in the package's folder or above it.
pub(crate) fn of(package_folder: &Path, test: &str) -> Result<Vec<Acceptance>, String> {
    for file in package_folder.ancestors().map(|folder| folder.join(FILE)) {
        let text = match fs::read_to_string(&file) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
            Err(error) => return Err(format!("cannot read {}: {error}", file.display())),
        };
        let tables =
            parse(&text).map_err(|(line, why)| format!("{}:{line}: {why}", file.display()))?;
        let own = tables.into_iter().filter(|table| table.applies_to(test));
        return Ok(own.map(Table::into_acceptance).collect());
    }
    Ok(Vec::new())
}

impl Table {
    fn applies_to(&self, test: &str) -> bool {
        self.test
            .as_ref()
            .is_none_or(|name| match name.strip_suffix('*') {
                Some(start) => test.starts_with(start),
                None => test == name,
            })
    }

    fn into_acceptance(self) -> Acceptance {
        Acceptance {
            place: self.place,
            finding: self.finding,
            reason: self.reason.unwrap_or_default(),
        }
    }

    fn set(&mut self, key: &str, value: &str) -> Result<(), String> {
        let field = match key {
            "test" => &mut self.test,
            "place" => &mut self.place,
            "finding" => &mut self.finding,
            "reason" => &mut self.reason,
            _ => {
                return Err(format!(
                    "unknown key `{key}`; expected `test`, `place`, `finding` or `reason`"
                ));
            }
        };
        let text = string(value).ok_or_else(|| {
            format!("`{key}` must be a string on one line that is not empty; if it has a `\\` or a `\"`, put it in single quotes")
        })?;
        match field.replace(text.to_owned()) {
            Some(_) => Err(format!("`{key}` is given twice")),
            None => Ok(()),
        }
    }
}

/// An error comes with the number of its line.
fn parse(text: &str) -> Result<Vec<Table>, (usize, String)> {
    let mut tables = Vec::<Table>::new();
    for (line, text) in (1..).zip(text.lines().map(str::trim)) {
        if text.strip_prefix("[[accept]]").is_some_and(is_blank) {
            tables.push(Table {
                line,
                ..Table::default()
            });
        } else if let (false, Some(table), Some((key, value))) =
            (is_blank(text), tables.last_mut(), text.split_once('='))
        {
            table
                .set(key.trim(), value.trim())
                .map_err(|why| (line, why))?;
        } else if !is_blank(text) {
            return Err((
                line,
                "expected `[[accept]]`, or a `key = \"value\"` below one".to_owned(),
            ));
        }
    }
    for table in &tables {
        if table.reason.is_none() || (table.test.is_none() && table.place.is_none()) {
            let why = "an `[[accept]]` needs a `reason`, and a `test` or a `place`";
            return Err((table.line, why.to_owned()));
        }
    }
    Ok(tables)
}

/// The contents of a string that has no escapes.
fn string(value: &str) -> Option<&str> {
    let quote = value
        .chars()
        .next()
        .filter(|first| ['"', '\''].contains(first))?;
    let (text, rest) = value[1..].split_once(quote)?;
    let has_escape = quote == '"' && text.contains('\\');
    (!text.trim().is_empty() && !has_escape && is_blank(rest)).then_some(text)
}

fn is_blank(text: &str) -> bool {
    let text = text.trim_start();
    text.is_empty() || text.starts_with('#')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_tables_of_strings() {
        let text =
            "# a = 1\n[[accept]] # b\ntest = \"pool::*\"\n# c = 2\n  reason='a \"#\\' # d\r\n";
        let tables = parse(text).unwrap();
        assert_eq!(tables[0].reason.as_deref(), Some("a \"#\\"));
        assert!(tables[0].applies_to("pool::drains") && !tables[0].applies_to("pools"));
    }

    #[test]
    fn each_mistake_is_named_with_its_line() {
        for (text, line, words) in [
            ("test = 'a'", 1, "expected `[[accept]]`"),
            ("\n[accept]", 2, "expected `[[accept]]`"),
            ("[[accept]]\ntests = 'a'", 2, "unknown key `tests`"),
            ("[[accept]]\ntest = a", 2, "must be a string"),
            ("[[accept]]\nplace = ''", 2, "not empty"),
            ("[[accept]]\ntest = \"a\\n\"", 2, "single quotes"),
            ("[[accept]]\ntest = 'a'\ntest = 'b'", 3, "twice"),
            ("[[accept]]\ntest = 'a'", 1, "needs a `reason`"),
            ("[[accept]]\nreason = 'a'", 1, "a `test` or a `place`"),
        ] {
            let error = parse(text).unwrap_err();
            assert!(error.0 == line && error.1.contains(words), "{error:?}");
        }
    }
}
