//! The tree of cancellation tokens.

crate::petri_net! {
    // The node and those below it are cancelled one by one, in any order, before the call returns.
    schema cancels {
        $name($params) from $node; => {
            op $name($params) {
                step {
                    take Live(n);
                    when n == $node || n / BASE == $node || n / BASE / BASE == $node || n / BASE / BASE / BASE == $node;
                }
                Done { otherwise; }
            }
        }
    }

    /// A token and the tree that grows from it, such as `tokio_util::sync::CancellationToken`, to a
    /// depth of three below the root. `Guard` is its `DropGuard`.
    pub net cancellation {
        /// The number of a node is that of its parent, with one more digit in this base.
        const BASE = 1000;

        handle Token(node: usize) = [Token(1)], max 4;
        handle Guard(node: usize), max 1;
        /// The nodes that have not been cancelled.
        place Live: bag<usize> = [1];
        place Made;

        clone clone(Token);
        op child_token(t: &Token) -> Token(t.node * BASE + Made)
            requires Made < BASE && t.node < BASE * BASE * BASE && Live < 6
        {
            if Live.any(|n| n == t.node) { put Live(t.node * BASE + Made); }
            put Made;
        }
        // Nobody can ask about a node with no handle, and the numbers keep its children in the tree.
        op drop(t: Token) {
            let handles = Token.count(|o| o.node == t.node) + Guard.count(|o| o.node == t.node);
            if handles == 1 && Live.any(|n| n == t.node) { take Live(t.node); }
        }

        cancels cancel(t: &Token) from t.node;
        async op cancelled(t: &Token) { when !Live.any(|n| n == t.node); }
        op is_cancelled(t: &Token) -> !Live.any(|n| n == t.node) {}

        op drop_guard(t: Token) -> Guard(t.node) {}
        op disarm(g: Guard) -> Token(g.node) {}
        cancels drop(g: Guard) from g.node;

        scenario cancelling_goes_down_and_not_up {
            let child = child_token(token);
            let grandchild = child_token(child);
            let sibling = child_token(token);
            cancel(child);
            is_cancelled(grandchild) => true;
            is_cancelled(sibling) => false;
            is_cancelled(token) => false;
        }
    }
}
