//! The nets in the manual compile, and survive the trip through their own source text.

use syncpetri_model::scenario::Printer;
use syncpetri_syntax::{ScenarioSyntax, compile, load};

fn manual_examples() -> Vec<&'static str> {
    let blocks = include_str!("../../docs/language.md").split("syncpetri::petri_net! {");
    let inside = |block: &'static str| block.split_once("}\n```").unwrap().0;
    blocks.skip(1).map(inside).collect()
}

#[test]
fn nets_and_scenarios_round_trip() {
    let mut sources = manual_examples();
    assert!(sources.len() >= 3);
    sources.extend([
        include_str!("nets/semaphore.net"),
        include_str!("nets/broadcast.net"),
        include_str!("nets/notify.net"),
    ]);
    for source in sources {
        let compiled = compile(source.parse().unwrap());
        let errors: Vec<_> = compiled.error.into_iter().flatten().collect();
        assert!(errors.is_empty(), "{errors:#?}");
        for module in compiled.modules {
            let (instance, text) = module.content.unwrap();
            assert_eq!(load(&text).unwrap(), instance);
            let net = &instance.net;
            for scenario in &net.scenarios {
                let text = Printer { net, scenario }.text();
                let syntax: ScenarioSyntax = syn::parse_str(&text).unwrap();
                let mut bare = scenario.clone();
                for event in &mut bare.events {
                    event.expected.clear();
                    event.then_woken.clear();
                }
                assert_eq!(syntax.resolve(net).unwrap().scenario, bare, "{text}");
            }
        }
    }
}
