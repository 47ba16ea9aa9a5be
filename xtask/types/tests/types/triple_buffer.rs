//! triple_buffer's buffer.

#[syncpetri::scenarios]
mod buffer {
    type Input = triple_buffer::Input<Option<Msg>>;
    type Output = triple_buffer::Output<Option<Msg>>;

    fn new() -> (Input, Output) {
        triple_buffer::triple_buffer(&None)
    }
    fn write(input: &mut Input, m: Msg) {
        input.write(Some(m))
    }
    fn replace(input: &mut Input, m: Msg) -> Option<Msg> {
        input.input_buffer_mut().replace(m)
    }
    fn publish(input: &mut Input) -> bool {
        input.publish()
    }
    fn consumed(input: &Input) -> bool {
        input.consumed()
    }
    fn read(output: &mut Output) -> Option<Msg> {
        output.read().clone()
    }
    fn take(output: &mut Output) -> Option<Msg> {
        output.output_buffer_mut().take()
    }
    fn update(output: &mut Output) -> bool {
        output.update()
    }
    fn updated(output: &Output) -> bool {
        output.updated()
    }
}
