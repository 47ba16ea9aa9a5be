//! `graph` and `report`.

use std::process::Command;

use crate::support::{Fixture, Run};

const RACE: &str =
    "scenario race { post(mailbox, m1); par { { post(mailbox, m2); } { fetch(mailbox); } } }";
const MARKUP: &str = "</td></table><img id=planted src=x> &amp; <script>document.write(1)</script>";

/// Reports on the page's own layout. It takes the place of the policy that forbids scripts.
const MEASURE: &str = r#"<script>
const spills = [...document.querySelectorAll("svg .shape text")].filter(text => {
  const [inner, outer] = [text.getBBox(), text.parentNode.querySelector("rect").getBBox()];
  return inner.width == 0 || inner.x < outer.x || inner.x + inner.width > outer.x + outer.width;
});
const row = document.querySelector(".fails").closest("tr");
document.body.textContent = [
  `planted: ${document.querySelectorAll("img, script").length - 1}`,
  `spills: ${spills.length} of ${document.querySelectorAll("svg .shape text").length}`,
  `loaded: ${performance.getEntriesByType("resource").length}`,
  `headline: ${encodeURI(document.querySelector(".finding summary").innerText)}`,
  `failing row: ${row.innerText.trim()}`,
  `marking above: ${row.previousSibling.querySelector(".marking").firstChild.innerText}`,
].join("\n");
</script>"#;

/// The mailbox, which panics with markup when it is full.
fn panicking(name: &str) -> Fixture {
    let fixture = Fixture::inline(name);
    fixture.replace("src/lib.rs", "Err(letter)", &format!("panic!({MARKUP:?})"));
    fixture
}

#[test]
fn graph_draws_the_net_and_a_scenario_in_each_format() {
    let fixture = Fixture::inline("drawn");
    let graph = |arguments: &str| fixture.syncpetri(&format!("graph {arguments}"));
    assert_eq!(
        graph("--op fetch --format dot").run().exits(0).stdout,
        r#"digraph "one_slot" {
    rankdir=LR;
    node [fontname=monospace];
    n0 [shape=ellipse, label="Slot\n[]"];
    n1 [shape=box, label="fetch: Got"];
    n2 [shape=box, label="fetch: Empty\notherwise"];
    n0 -> n1;
}
"#
    );
    let race = graph("--format mermaid").arg(RACE).run().exits(0);
    race.says("n1[\"2: post(mailbox, m2)<br>=#62; Stored #124; Full(m2)\"]")
        .says("n0 --> n1\n    n0 --> n2\n    n1 -.- n2");

    graph("-o pictures/net.svg").run().exits(0);
    let svg = fixture.read("pictures/net.svg");
    assert!(svg.starts_with("<svg") && svg.contains(">post(&amp;Mailbox, m)<"));
    graph("").arg(RACE).run().exits(0).says("=&gt; Got(m1)");

    graph("--op fecth")
        .run()
        .exits(1)
        .says("no operation `fecth`; it has post, fetch");
    graph("missing")
        .run()
        .exits(1)
        .says("no scenario `missing`");
    graph("-o net.png").run().exits(1).says("give `--format`");
}

#[test]
fn a_report_shows_what_was_covered_and_what_was_left_out() {
    let fixture = Fixture::inline("reported");
    let page = |code| {
        fixture.syncpetri("report -o page.html").run().exits(code);
        fixture.read("page.html")
    };
    let whole = page(0);
    for part in [
        "no findings",
        "4 of 4",
        "Broken preconditions: 2 of 2",
        "post, then fetch",
        "Nothing.",
    ] {
        assert!(whole.contains(part), "no `{part}` in {whole}");
    }

    fixture.replace("tests/suite.rs", "fn fetch(", "#[cfg(any())] fn fetch(");
    fixture.write(&Fixture::in_cache("torn.rs"), "syncpetri::cached! {");
    let partial = page(3);
    for part in [
        "as the adapter has no function for them: fetch",
        "torn.rs is damaged",
        "a test failed without a finding",
    ] {
        assert!(partial.contains(part), "no `{part}` in {partial}");
    }
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn a_report_lists_the_code_that_no_scenario_reaches() {
    let fixture = Fixture::inline("unreached").with_twin();
    let extra = "pub fn clear(&self) { self.fetch(); }
        pub fn fetch(&self) -> Option<T> {
            if self.0.is_poisoned() {
                self.0.clear_poison();
            }";
    fixture.replace("src/lib.rs", "pub fn fetch(&self) -> Option<T> {", extra);
    fixture.syncpetri("report -o page.html").run().exits(0);
    let page = fixture.read("page.html");
    for part in [
        "Code never reached: 1 function and 1 other line<",
        "<code>fn Mailbox::clear</code>",
        "<code>self.0.clear_poison();</code>",
    ] {
        assert!(page.contains(part), "no `{part}` in {page}");
    }
}

#[test]
#[ignore = "it needs `chromium` on the PATH"]
fn a_browser_shows_a_panic_message_as_text() {
    let fixture = panicking("browsed");
    fixture.syncpetri("report -o page.html").run().exits(3);
    let page = fixture
        .read("page.html")
        .replace("Content-Security-Policy", "");
    fixture.write("measured.html", &(page + MEASURE));

    let mut browser = Command::new("chromium");
    browser.args([
        "--headless",
        "--disable-gpu",
        "--no-first-run",
        "--dump-dom",
    ]);
    browser.args([
        "--disable-background-networking",
        "--disable-component-update",
    ]);
    browser.arg(format!(
        "--user-data-dir={}",
        fixture.root.join("profile").display()
    ));
    // Chromium's sandbox does not start as root.
    let user = Command::new("id").arg("-u").run().stdout;
    browser.args((user.trim() == "0").then_some("--no-sandbox"));
    let shown = browser
        .arg(fixture.root.join("measured.html"))
        .run()
        .exits(0);
    shown
        .says("planted: 0\nspills: 0 of ")
        .omits("spills: 0 of 0")
        .says("loaded: 0")
        .says("panicked:%20%3C/td%3E%3C/table%3E%3Cimg%20id=planted%20src=x%3E%20&amp;amp;")
        .says("failing row: 2: post(mailbox, m2) -&gt; panics")
        .says("marking above: Slot = [m1]");
}
