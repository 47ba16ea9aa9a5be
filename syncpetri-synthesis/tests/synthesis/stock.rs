//! The stock nets, read from their source, so that these tests need not build the runtime.

use std::fs;
use std::sync::Arc;

use syncpetri_model::Model;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../syncpetri/src/nets");

pub fn stock(name: &str, args: &[i64]) -> Model {
    let instance = syncpetri_syntax::load_named(&source_of(name), name).unwrap();
    Model::new(Arc::new(instance.net), args).unwrap()
}

/// The `petri_net!` that defines the net, after the one that it extends.
fn source_of(name: &str) -> String {
    let headers = [format!("pub net {name}<"), format!("pub net {name} ")];
    let file = fs::read_dir(FOLDER)
        .unwrap()
        .map(|entry| fs::read_to_string(entry.unwrap().path()).unwrap())
        .find(|text| headers.iter().any(|header| text.contains(header)))
        .unwrap_or_else(|| panic!("no stock net is called `{name}`"));
    let (_, body) = file.split_once("petri_net! {").unwrap();
    let (body, _) = body.rsplit_once('}').unwrap();
    let Some((_, rest)) = body.split_once("extends super::") else {
        return body.to_owned();
    };
    let base = rest.split([' ', '<']).next().unwrap();
    source_of(base) + &body.replace("super::", "")
}
