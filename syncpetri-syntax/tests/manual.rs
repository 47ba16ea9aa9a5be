//! The nets in the manual compile, and survive the trip through their own source text.

mod nets;

use syncpetri_model::scenario::Printer;
use syncpetri_syntax::{ScenarioSyntax, compile, load};

#[test]
fn nets_and_scenarios_round_trip() {
    let pages = [
        include_str!("../../docs/language.md"),
        include_str!("../../docs/recipes.md"),
    ];
    let manual: Vec<_> = pages.into_iter().flat_map(nets::inputs).collect();
    assert!(manual.len() >= 10);
    for source in manual.into_iter().chain(nets::samples()) {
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
