//! The bounded channel with many senders and many receivers.

crate::petri_net! {
    /// A bounded async channel of capacity `CAP` whose receivers share its messages, such as
    /// `async_channel::bounded` or `flume::bounded`. An operation is the method of that name on its
    /// first argument, less any prefix `rx_` or `weak_` that tells two types apart. A channel that
    /// is disconnected is `Closed`.
    pub net mpmc<const CAP: usize> {
        color Msg: fresh;

        handle Sender as tx = 1;
        handle Receiver as rx = 1;
        handle WeakSender as weak;
        place Open = 1;
        place Buf: fifo<Msg>;

        clone clone(Sender);
        /// `Receiver::clone`.
        clone rx_clone(Receiver);
        // The last sender stops counting, so that `upgrade` fails, before it closes the channel.
        op drop(Sender) {
            Done { when Sender > 1; }
            step { otherwise; goto Closing; }
            state Closing { Done { Open = 0; } }
        }
        op drop(Receiver) { if Receiver == 1 { Open = 0; } }
        /// Gives whether the channel was open.
        op close(&Sender) -> Open > 0 { Open = 0; }
        /// `Receiver::close`.
        op rx_close(&Receiver) -> Open > 0 { Open = 0; }
        async op closed(&Sender) { when Open == 0; }

        op try_send(&Sender, m: Msg) {
            Sent { when Open > 0; when Buf < CAP; put Buf(m); }
            Closed(m) { when Open == 0; }
            Full(m) { otherwise; }
        }
        /// Makes room in a full channel by returning its oldest message.
        op force_send(&Sender, m: Msg) {
            Sent { when Open > 0; when Buf < CAP; put Buf(m); }
            Closed(m) { when Open == 0; }
            Replaced(oldest) { otherwise; take Buf(oldest); put Buf(m); }
        }
        /// The async send; `send_async` in flume.
        async op send(&Sender, m: Msg) {
            Sent { when Open > 0; when Buf < CAP; put Buf(m); }
            Closed(m) { when Open == 0; }
            step { otherwise; goto Waiting; }
            // While there is room, some waiter has its turn and must be woken. Any may overtake it.
            state Waiting {
                auto { when Open > 0 && Buf < CAP && Turn == 0; goto Turn; }
                may Sent { when Open > 0 && Buf < CAP; put Buf(m); }
                may auto { when Open > 0 && Buf < CAP; put Buf(m); goto Delivered; }
                Closed(m) { when Open == 0; }
            }
            state Turn {
                auto { when Open == 0 || Buf >= CAP; goto Waiting; }
                Sent { put Buf(m); }
                // The library may move the message into the channel without waiting for a poll.
                may auto { put Buf(m); goto Delivered; }
            }
            state Delivered { Sent {} }
        }

        op try_recv(&Receiver) {
            Got(m) { take Buf(m); }
            Empty { when Buf == 0 && Open > 0; }
            Closed { otherwise; }
        }
        /// The async receive; `recv_async` in flume.
        async op recv = try_recv waits Empty;
        /// It blocks, for `ms` milliseconds.
        blocking op recv_timeout = try_recv waits Empty for ms: 0..=20;
        /// Takes every message that is in the channel, oldest first.
        op drain(&Receiver) -> all { take Buf(all) * Buf; }

        op downgrade(&Sender) -> WeakSender {}
        /// `WeakSender::clone`.
        clone weak_clone(WeakSender);
        op upgrade(&WeakSender) {
            Upgraded(Sender) { when Sender > Closing; }
            Gone { when Sender == Closing || Open == 0; }
        }

        probe len(&Sender) = Buf;
        probe is_empty(&Sender) = Buf == 0;
        probe is_full(&Sender) = Buf >= CAP;
        /// `None` is 0.
        probe capacity(&Sender) = CAP in CAP..=CAP;
        /// `is_disconnected` in flume.
        probe is_closed(&Sender) = Open == 0 in (Open == 0)..=(Open == 0);
        probe sender_count(&Sender) = Sender;
        probe receiver_count(&Sender) = Receiver;
        /// `Receiver::len`.
        probe rx_len(&Receiver) = Buf;
        /// `Receiver::is_closed`; `is_disconnected` in flume.
        probe rx_is_closed(&Receiver) = Open == 0 in (Open == 0)..=(Open == 0);
    }
}
