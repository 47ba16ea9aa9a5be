syncpetri::petri_net! {
    net keyed {
        color Msg: fresh;
        handle Map = 1;
        place Entries: map<u32, Msg>;
        place Half: map<u32>;
        place Filled: set<u32> = [1];
        place Keys: set<u32>;

        op wrong_key(&Map, m: Msg) -> Entries.has(m) {}
        op no_place(&Map) -> Map.has(1) {}
        op indexed(&Map) -> Keys[0] {}
        op twice(&Map) { put Keys(1) * 2; }
    }
    net missing_key {
        handle Map = 1;
        place Entries: map<u32, u32>;

        op get(&Map) -> Entries[0] {}
    }
    net lists {
        handle Log = 1;
        place Lines: fifo<u32>;

        op given(&Log, lines: list<u32>) {}
        op untyped(&Log) -> [] {}
        op to_place(&Log) { Lines.push(1); }
        op mixed(&Log) -> [1, true] {}
    }
    net rounds {
        handle Set = 1;
        place Keys: set<u32>;
        place Count;

        op plain(&Set) { each _ in Count { put Count; } }
        op unguarded(&Set) { each k in Keys { take Keys(k); } }
        op marked(&Set) { may each _ in Keys { put Count; } }
        op idle(&Set) { each _ in Keys {} }
        op two(&Set) {
            each _ in Keys { put Count; }
            each _ in Keys { put Count; }
        }
    }
    net limits {
        handle Gate = 1;
        place Open;

        op at_once(&Gate, ms: 0..=5) { after ms Timeout {} }
        async op misspelt(&Gate, millis: 0..=5) { after milis Timeout {} }
        async op unnamed(&Gate) { after Timeout {} }
        async op no_number(&Gate, soon: bool) { after soon Timeout {} }
        async op stepping(&Gate, ms: 0..=5) { Done {} after ms step { put Open; } }
        async op two(&Gate, a: 0..=5, b: 0..=5) { after a Early {} after b Late {} }
    }
    net callbacks {
        color Msg: fresh;
        handle Pool = 1;

        callback offer (&Pool) -> Msg { into Offers; }
    }
}

fn main() {}
