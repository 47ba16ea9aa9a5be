syncpetri::cached! {
    format 1;
    by "test fixture";
    concurrent scenario handover for post<1> {
        1: let Reserved(slot) = try_reserve(mb);
        2: free(mb);
        3: let f = read(mb);
        par {
            {
                4: fill(slot, m1);
            }
            {
                5: close(mb);
                6: f.await;
            }
        }
        7: try_reserve(mb);
        8: free(mb);
    }
}

use crate::concretizations::Slip::{self, *};

fn run(t: &Run) -> Option<()> {
    let mb = t.start(|| adapter::new(1))?;
    let probe = |t: &Run, event| t.call(event, || Free::Done(mb.free()));
    if Reorders.is_made() {
        probe(t, 2)?;
    }
    let slot = t.call(1, || adapter::try_reserve(&mb))?.reserved()?;
    if !Reorders.is_made() && !DropsEvent.is_made() {
        probe(t, 2)?;
    }
    if Repeats.is_made() {
        probe(t, 2)?;
    }
    if Invents.is_made() {
        probe(t, 9)?;
    }
    assert!(!Asserts.is_made(), "a body of its own mind");
    let f = t.create(3, || mb.read().outcome(Read::Got))?;
    let first = |t: &Run| {
        if DropsMarker.is_made() {
            return Some(slot.fill(t.message(1)));
        }
        let number = if SendsOtherMessage.is_made() { 2 } else { 1 };
        t.call(4, || (slot.fill(t.message(number)), Fill::Done).1).map(drop)
    };
    let close = |t: &Run| match ReportsOtherOperation.is_made() {
        true => t.call(5, || (mb.close(), Ring::Done).1).map(drop),
        false if OnlyClaimsToClose.is_made() => t.call(5, || Close::Done).map(drop),
        false => t.call(5, || (mb.close(), Close::Done).1).map(drop),
    };
    let second = |t: &Run| {
        if ReordersInTask.is_made() {
            return t.resume(6, f).and_then(|_| close(t));
        }
        close(t)?;
        match CancelsInsteadOfAwaiting.is_made() {
            true => t.cancel(6, f),
            false => t.resume(6, f).map(drop),
        }
    };
    if RunsRaceInSequence.is_made() {
        first(t).and_then(|()| second(t))?;
    } else if RunsRaceInOneTask.is_made() {
        t.par2(|t| first(t).and_then(|()| second(t)), |_| Some(()))?;
    } else {
        t.par2(first, second)?;
    }
    t.call(7, || adapter::try_reserve(&mb))?;
    if StopsEarly.is_made() {
        return None;
    }
    probe(t, 8)?;
    match LosesSurvivor.is_made() {
        true => t.finish(&[]),
        false => t.finish(&[&mb]),
    }
}
