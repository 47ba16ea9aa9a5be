syncpetri::petri_net! {
    net marks {
        handle Lock = 1;
        place Free = 1;

        op stepping(&Lock) { contended auto { put Free; } Done {} }
        op twice(&Lock) { Got {} may contended Busy {} }
    }
    net nothing_else {
        handle Lock = 1;

        op try_lock(&Lock) { contended Busy {} }
    }
    net alone {
        handle Lock = 1;

        op try_lock(&Lock) { Got {} contended Busy {} }

        scenario expects_busy {
            try_lock(lock) => Got | Busy;
        }
    }
}

fn main() {}
