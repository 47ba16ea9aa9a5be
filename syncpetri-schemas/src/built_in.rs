//! The schemas that every net may use.

use crate::Schema;

const CLONE: &str = "schema clone {
    $name($handle); => {
        op $name(original: &$handle) -> $handle(..original) {}
    }
}";

const RESERVE: &str = "schema reserve {
    $name($params) -> $permit { while $open else $closed; from $pool else $full; } => {
        op $name($params) {
            Reserved($permit) { when $open > 0; take $pool; }
            $closed { when $open == 0; }
            $full { otherwise; }
        }
        default op drop($permit) { put $pool; }
    }
    $name($params) -> $permit { from $pool else $full; while $open else $closed; } => {
        op $name($params) {
            Reserved($permit) { take $pool; when $open > 0; }
            $full { when $pool == 0; }
            $closed { otherwise; }
        }
        default op drop($permit) { put $pool; }
    }
    $name($params) -> $permit { from $pool else $full; } => {
        op $name($params) {
            Reserved($permit) { take $pool; }
            $full { otherwise; }
        }
        default op drop($permit) { put $pool; }
    }
}";

const CONSUME: &str = "schema consume {
    $name($permit, $message: $color) { into $place; } => {
        op $name($permit, $message: $color) { put $place($message); }
    }
    $name($permit, $message: $color) -> $result { into $place; } => {
        op $name($permit, $message: $color) -> $result { put $place($message); }
    }
}";

const CLOSE: &str = "schema close {
    $name($params) { $open } => {
        op $name($params) { $open = 0; }
    }
}";

const CALLBACK: &str = "schema callback {
    $succeed / $fail ($params) -> $color { into $made else $failed; } => {
        place $made: fifo<$color>;
        place $failed;
        op $succeed($params, m: $color) { put $made(m); }
        op $fail($params) { put $failed; }
    }
}";

/// The schemas `clone`, `reserve`, `consume`, `close` and `callback`.
pub fn built_in() -> Vec<Schema> {
    let parse = |text| syn::parse_str(text).expect("the built-in schemas are well formed");
    [CLONE, RESERVE, CONSUME, CLOSE, CALLBACK].map(parse).into()
}
