//! Half-typed and oversized input gives errors, never a panic or a hang.

mod edits;
mod nets;

use std::sync::Arc;

use syncpetri_model::Model;
use syncpetri_model::net::RuleKind;
use syncpetri_model::replay::replay;
use syncpetri_model::scenario::Printer;
use syncpetri_syntax::analysis::never_enabled;
use syncpetri_syntax::suite::{Cache, CacheFile, Defect, Instances};
use syncpetri_syntax::{ScenarioSyntax, compile, load};
use syncpetri_synthesis::{Settings, Synthesizer};

const MAILBOX: &str = "net mailbox<const CAP: u32> {
    color Msg: fresh;
    color Mode: enum { Fast, Slow };
    handle Mailbox as mail = 1;
    handle Slot borrows Mailbox;
    place Free = CAP;
    place Buf: fifo<Msg>;
    reserve try_reserve(&Mailbox) -> Slot { from Free else Full; }
    consume fill(Slot, m: Msg) { into Buf; }
    op tune(&Mailbox, to: (0..=3, Mode)) {}
    op try_fetch(&Mailbox) { Got(m) { take Buf(m); put Free; } Empty { otherwise; } }
    async op fetch = try_fetch waits Empty;
}";

const SCENARIO: &str = "concurrent scenario race for mailbox<1> {
    1: let f = fetch(mail);
    2: poll f with new_waker => Pending;
    par {
        { let Reserved(a) = try_reserve(mail); fill(a?, m1); }
        { try_reserve(mail) => Reserved(b) | Full; drop b?; tune(mail, (2, Mode::Slow)); }
    }
    poll f => Got(m1) | Pending;
    drop f?;
}";

const ADAPTER: &str = "syncpetri::cached! { format 1; by \"template\"; adapter; }
    type Mailbox = lib::Mailbox<Vec<u8>>;
    type Slot<'a> = lib::Slot<'a>;
    fn new(cap: usize) -> Mailbox { Mailbox::new(cap) }
    #[cfg(not(old))]
    fn try_fetch(mail: &Mailbox) -> TryFetch { match mail.get() { Some(m) => TryFetch::Got(m), None => TryFetch::Empty } }
    fn fetch(mail: &Mailbox) -> impl Future<Output = Msg> { mail.fetch().outcome(|m| -*&m) }";

fn mailbox() -> Instances {
    let net = Arc::new(load(MAILBOX).unwrap().net);
    let models = vec![Model::new(Arc::clone(&net), &[1]).unwrap()];
    Instances { net, models }
}

#[test]
fn edited_nets_are_refused_or_load_again() {
    let (mut accepted, mut refused) = (0, 0);
    for sample in nets::samples() {
        assert!(compile(sample.parse().unwrap()).error.is_none());
        for input in edits::of_tokens(sample.parse().unwrap()).take(edits::cases()) {
            let compiled = compile(input.clone());
            for module in compiled.modules {
                let Some((instance, source)) = module.content else {
                    assert!(compiled.error.is_some(), "broken without an error: {input}");
                    refused += 1;
                    continue;
                };
                assert_eq!(load(&source).ok(), Some(instance), "{input}");
                accepted += 1;
            }
        }
    }
    assert!(accepted > 0 && refused > 0);
}

#[test]
fn edited_nets_give_scenarios_that_replay_and_fire_no_dead_case() {
    let mut checked = 0;
    let samples = nets::samples().chain([MAILBOX]);
    let inputs = samples.flat_map(|it| edits::of_tokens(it.parse().unwrap()).take(edits::cases()));
    for source in inputs.map(|input| input.to_string()) {
        let Ok(instance) = load(&source) else {
            continue;
        };
        let args = vec![2; instance.net.params().count()];
        let Ok(model) = Model::new(Arc::new(instance.net), &args) else {
            continue;
        };
        let (net, dead) = (model.net(), never_enabled(model.net()));
        let mut live = Vec::new();
        for (id, state) in net.states.iter_enumerated() {
            for (position, rule) in state.rules.iter().enumerate() {
                if let (RuleKind::Case(class, _), false) =
                    (&rule.kind, dead.contains(&(id, position)))
                {
                    live.push((state.op, *class));
                }
            }
        }
        let mut synthesizer = Synthesizer::new(&model, Settings::short(0));
        for scenario in std::iter::from_fn(|| synthesizer.next_mixed().ok()?).take(8) {
            let replayed =
                replay(&model, &scenario).unwrap_or_else(|why| panic!("{why}: {source}"));
            for (event, facts) in replayed.facts.iter_enumerated() {
                let is_live = |class| live.contains(&(scenario.op_of(event), class));
                assert!(
                    facts.outcomes.iter().all(|it| is_live(it.class)),
                    "{source}"
                );
            }
            checked += 1;
        }
    }
    assert!(checked > 0);
}

#[test]
fn edited_scenarios_are_refused_or_print_as_themselves() {
    let instances = mailbox();
    let admit = |text: &str| instances.admit(&syn::parse_str::<ScenarioSyntax>(text)?);
    admit(SCENARIO).unwrap();
    let tokens = edits::of_tokens(SCENARIO.parse().unwrap()).map(|it| it.to_string());
    let texts = tokens
        .zip(edits::of_text(SCENARIO))
        .flat_map(<[String; 2]>::from);
    let mut accepted = 0;
    for scenario in texts
        .take(4 * edits::cases())
        .filter_map(|text| admit(&text).ok())
    {
        let print = |scenario| {
            Printer {
                net: &instances.net,
                scenario,
            }
            .text()
        };
        let again = admit(&print(&scenario)).unwrap();
        assert_eq!(print(&again), print(&scenario));
        accepted += 1;
    }
    assert!(accepted > 0);
}

#[test]
fn edited_cache_files_are_read_or_have_a_defect() {
    let instances = mailbox();
    let adapter = Cache::check_adapter(ADAPTER, &instances.net).unwrap();
    let scenario = format!(
        "syncpetri::cached! {{ format 1; by \"template\"; digest \"00\"; {SCENARIO} }}
         fn run(t: &Run) -> Option<()> {{ let f = t.create(1, || adapter::fetch(&mail))?; None }}"
    );
    let read_adapter = |text: &str| Cache::check_adapter(text, &instances.net).is_ok();
    let read_scenario =
        |text: &str| Cache::check_scenario("race.rs", text, &instances, Some(&adapter)).is_ok();
    let check = |original: &str, read: &dyn Fn(&str) -> bool| {
        assert!(read(original));
        assert!(read(
            &format!("\u{feff}// note\n{original}").replace('\n', "\r\n\t")
        ));
        let tokens = edits::of_tokens(original.parse().unwrap()).map(|it| it.to_string());
        let texts = tokens
            .zip(edits::of_text(original))
            .flat_map(<[String; 2]>::from);
        let refused = texts.take(2 * edits::cases()).filter(|text| !read(text));
        assert!(refused.count() > 0);
    };
    check(ADAPTER, &read_adapter);
    check(&scenario, &read_scenario);
}

#[test]
fn a_cache_file_that_nests_without_end_is_damaged() {
    let parse = |body: String| CacheFile::parse(&format!("{ADAPTER} fn deep() {{ {body} }}")).err();
    let is_deep = |defect| matches!(defect, Some(Defect::Damaged(why)) if why.contains("nests"));
    let starts = [
        "!",
        "&",
        "|| ",
        "|a, b| ",
        "return ",
        "if ",
        "x = ",
        "x + ",
        "if x {} else ",
    ];
    assert!(is_deep(parse("(".repeat(20_000) + &")".repeat(20_000))));
    assert!(is_deep(parse(
        "x as ".to_owned() + &"Result<A, ".repeat(5_000)
    )));
    // The stack of the compiler's main thread.
    let compiler = std::thread::Builder::new().stack_size(8 << 20);
    let check = compiler.spawn(move || {
        for start in starts {
            assert!(is_deep(parse(start.repeat(5_000) + "{}")), "{start}");
            let tokens = start
                .parse::<proc_macro2::TokenStream>()
                .unwrap()
                .into_iter()
                .count();
            assert!(
                !is_deep(parse(start.repeat(245 / tokens) + "{}")),
                "{start}"
            );
        }
        let long = "let x = f(1, 2); if x { g() } ".repeat(500);
        assert_eq!(
            parse(format!(
                "{long} match x {{ {} }}",
                "A(x) => x, ".repeat(500)
            )),
            None
        );
    });
    check.unwrap().join().unwrap();
}

#[test]
fn only_an_operation_can_be_a_default() {
    let source = "net n { handle H = 1; default scenario s { drop h; drop h; } }";
    let error = compile(source.parse().unwrap()).error.unwrap();
    assert_eq!(error.to_string(), "expected `op` after `default`");
}

#[test]
fn oversized_input_is_refused_by_name() {
    let numbered = |count, entry: &dyn Fn(usize) -> String| (0..count).map(entry).collect();
    let net = |members: String| format!("net n {{ handle H = 1; place P; {members} }}");
    let op = |body: String| net(format!("op f(&H) {{ {body} }}"));
    let waiter = |n| format!("async op a{n}(&H) {{ Done {{}} }}");
    let cases: [(String, &str); 13] = [
        (op("let x = (1, 2, 3, 4, 5, 6, 7);".into()), "nest them"),
        (op("(".repeat(5000) + &")".repeat(5000)), "nest more than"),
        (op(format!("when {}true;", "!".repeat(5000))), "terms"),
        (op(format!("P = 1{};", " + 1".repeat(5000))), "terms"),
        (op("if true {} else ".repeat(5000) + "{}"), "nest more than"),
        (op("put P;".repeat(70_000)), "tokens"),
        (net(numbered(1100, &|n| format!("place P{n};"))), "members"),
        (numbered(300, &|n| format!("net n{n} {{}}")), "items"),
        (
            net(format!("scenario s {{ {} }}", "drop h;".repeat(11_000))),
            "events",
        ),
        (
            net(numbered(40, &|n| format!("color C{}: (C{n}, C{n});", n + 1)) + "color C0: bool;"),
            "parts in all",
        ),
        (
            op("for w in New {".repeat(20) + &"}".repeat(20))
                .replace("place P;", &numbered(9, &waiter)),
            "parts",
        ),
        (
            "schema s { $x; => { s $x; s $x; } } net n { s a; }".into(),
            "deep",
        ),
        (
            "schema s { $x; => { s $x $x $x $x; } } net n { s a; }".into(),
            "expands to",
        ),
    ];
    for (source, expected) in cases {
        let error = compile(source.parse().unwrap()).error.expect(expected);
        assert!(error.to_string().contains(expected), "{expected}: {error}");
    }
}
