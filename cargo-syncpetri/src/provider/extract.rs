//! Finds the code in a reply, among reasoning, prose and fences.

/// How the first line of code can begin. Without a fence, the lines before it are taken to be
/// prose.
const CODE_PREFIXES: &[&str] = &[
    "use ",
    "pub ",
    "fn ",
    "async ",
    "type ",
    "struct ",
    "const ",
    "static ",
    "impl",
    "mod ",
    "unsafe ",
    "extern ",
    "macro_rules",
    "syncpetri::",
    "#[",
    "#![",
    "//",
];

/// Extracts the code that contains `expected_text`, such as `fn run`. The error says why there is
/// none.
pub fn extract_code(reply: &str, expected_text: &str) -> Result<String, String> {
    let reply = reply.trim_start_matches('\u{feff}').replace("\r\n", "\n");
    // Skip the model's reasoning. Look for the closing tag, since some servers drop the opening
    // one.
    let answer = reply.rsplit("</think>").next().unwrap_or_default().trim();
    if answer.starts_with("<think>") {
        return Err("the reply is cut off inside its <think> block".into());
    }
    if answer.is_empty() {
        return Err("the reply is empty".into());
    }
    let lines: Vec<_> = answer.lines().collect();
    let parts: Vec<_> = lines
        .split(|line| line.trim_start().starts_with("```"))
        .collect();
    let has_expected_text = |part: &&&[&str]| part.iter().any(|line| line.contains(expected_text));
    // A model that corrects itself puts the final version last.
    let fenced = parts
        .iter()
        .skip(1)
        .step_by(2)
        .rfind(has_expected_text)
        .copied();
    let code = fenced.or_else(|| {
        parts
            .iter()
            .find(has_expected_text)
            .map(|part| without_prose(part))
    });
    match code {
        Some(code) => Ok(code.join("\n") + "\n"),
        None => Err(format!(
            "the reply has no code with `{expected_text}`; it begins: {}",
            answer.chars().take(80).collect::<String>()
        )),
    }
}

fn without_prose<'a>(lines: &'a [&'a str]) -> &'a [&'a str] {
    let starts_code = |line: &&str| {
        CODE_PREFIXES
            .iter()
            .any(|start| line.trim_start().starts_with(start))
    };
    let lines = &lines[lines.iter().position(starts_code).unwrap_or(0)..];
    let ends_code = |line: &&str| {
        line.split("//")
            .next()
            .is_some_and(|code| code.trim_end().ends_with(['}', ';']))
    };
    &lines[..lines
        .iter()
        .rposition(ends_code)
        .map_or(lines.len(), |last| last + 1)]
}

#[cfg(test)]
mod tests {
    use super::extract_code;

    const CODE: &str = "use a::b;\nfn run() {\n}\n";

    #[test]
    fn the_code_is_found_in_any_wrapping() {
        let fenced = format!("```rust\n{CODE}```");
        for reply in [
            CODE.to_owned(),
            fenced.clone(),
            format!("\u{feff}{}", fenced.replace('\n', "\r\n")),
            format!("Here it is:\n{CODE}That should do."),
            format!("Sure, `fn run`:\n\n{fenced}\nThen:\n```sh\ncargo test\n```"),
            format!("```rust\nfn run() {{ draft }}\n```\nNo, rather:\n{fenced}"),
            format!("<think>\n```\nfn run() {{ idea }}\n```\n</think>\n{fenced}"),
            format!("fn run, hmm</think>{CODE}"),
            format!("```rust\n{CODE}"),
        ] {
            assert_eq!(
                extract_code(&reply, "fn run").as_deref(),
                Ok(CODE),
                "{reply}"
            );
        }
    }

    #[test]
    fn a_reply_without_code_says_why() {
        for (reply, why) in [
            (" \n", "empty"),
            ("<think>fn run", "cut off"),
            ("<think>a</think>", "empty"),
            ("I cannot.", "I cannot."),
        ] {
            assert!(
                extract_code(reply, "fn run").unwrap_err().contains(why),
                "{reply}"
            );
        }
    }
}
