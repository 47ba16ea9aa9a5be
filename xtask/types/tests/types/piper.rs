//! piper's pipe of bytes. The waiting calls are the two `poll`s, since `poll_fill` and `poll_drain` yield at random.

#[syncpetri::scenarios]
mod pipe {
    use std::future::poll_fn;

    type Reader = piper::Reader;
    type Writer = piper::Writer;

    fn new() -> (Reader, Writer) {
        piper::pipe(2)
    }
    fn try_fill(writer: &mut Writer, byte: u8) -> usize {
        writer.try_fill(&[byte])
    }
    async fn writable(writer: &mut Writer) -> bool {
        poll_fn(|cx| writer.poll(cx)).await
    }
    fn is_full(writer: &Writer) -> bool {
        writer.is_full()
    }
    fn try_drain(reader: &mut Reader) -> Option<u8> {
        let mut byte = [0];
        (reader.try_drain(&mut byte) == 1).then_some(byte[0])
    }
    async fn readable(reader: &mut Reader) -> bool {
        poll_fn(|cx| reader.poll(cx)).await
    }
    fn len(reader: &Reader) -> usize {
        reader.len()
    }
    fn is_closed(reader: &Reader) -> bool {
        reader.is_closed()
    }

    syncpetri::accept! {
        "no bug: bytes that are written as the reader goes are counted, but not stored";
        scenario reader_goes {
            try_fill(writer, 0); par { { drop reader; } { try_fill(writer, 0); } } is_full(writer);
        }
    }
}
