//! left-right's two copies of a value. A read lasts for one call, since `publish` spins until the readers leave.

#[derive(Clone, Default)]
struct Sum(Box<u32>);

impl left_right::Absorb<u8> for Sum {
    fn absorb_first(&mut self, addend: &mut u8, _: &Self) {
        *self.0 += u32::from(*addend);
    }

    fn sync_with(&mut self, first: &Self) {
        self.clone_from(first);
    }
}

#[syncpetri::scenarios]
mod sum {
    use super::Sum;

    type Writer = left_right::WriteHandle<Sum, u8>;
    type Reader = left_right::ReadHandle<Sum>;

    fn new() -> (Writer, Reader) {
        left_right::new()
    }
    fn append(writer: &mut Writer, addend: u8) {
        writer.append(addend);
    }
    fn publish(writer: &mut Writer) {
        writer.publish();
    }
    fn flush(writer: &mut Writer) {
        writer.flush()
    }
    // It gives up if a reader is in the middle of a read.
    #[not_atomic]
    fn try_publish(writer: &mut Writer) -> bool {
        writer.try_publish()
    }
    // The docs say that it applies the pending operations first, so readers may see them.
    #[not_atomic]
    fn take(writer: Writer) -> u32 {
        *writer.take().0
    }
    fn clone(reader: &Reader) -> Reader {
        reader.clone()
    }
    fn read(reader: &Reader) -> Option<u32> {
        reader.enter().map(|sum| *sum.0)
    }
    fn was_dropped(reader: &Reader) -> bool {
        reader.was_dropped()
    }

    syncpetri::accept! {
        "no bug: like `take`, the writer's drop publishes first";
        scenario drop_publishes { append(writer, 1); par { { drop writer; } { read(reader); } } }
    }
}
