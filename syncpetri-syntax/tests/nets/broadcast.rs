syncpetri::petri_net! {
    pub net broadcast<const CAP: u32> {
        const RING = CAP.next_power_of_two();
        color Msg: fresh + Clone;
        handle Sender = 1, max 2;
        handle Receiver(next: u32) = [Receiver(0)], max 3;
        place Log: fifo<Msg>;                      // append-only; bare `Log` is its length

        clone clone_sender(Sender);
        op subscribe(&Sender)     -> Receiver(Log) {}
        op resubscribe(&Receiver) -> Receiver(Log) {}
        op send(&Sender, m: Msg) {
            Sent(Receiver.len()) { when Receiver > 0; put Log(m); }
            NoReceiver(m)  { otherwise; }
        }
        op try_recv(r: &mut Receiver) {
            Lagged(Log - RING - r.next) { when Log > r.next + RING; r.next = Log - RING; }
            Got(Log[r.next])            { when r.next < Log && Log <= r.next + RING; r.next += 1; }
            Closed                      { when r.next == Log && Sender == 0; }
            Empty                       { otherwise; }
        }
        async op recv = try_recv waits Empty;
        probe len(r: &Receiver) = Log - r.next;

        scenario lags_once for broadcast<1> {
            send(sender, m1) => Sent(1);
            send(sender, m2) => Sent(1);
            len(receiver) => 2;
            try_recv(receiver) => Lagged(1);
            recv(receiver).await => Got(m2);
        }
    }
}
