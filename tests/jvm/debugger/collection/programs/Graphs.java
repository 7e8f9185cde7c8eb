import java.lang.ref.SoftReference;
import java.lang.ref.WeakReference;

public class Graphs {
    static class Node {
        int value;
        Node next;

        Node(int value, Node next) {
            this.value = value;
            this.next = next;
        }
    }

    static Node anchor = new Node(0, null);
    static Node[] table = new Node[1000];
    static SoftReference<Node> soft;
    static WeakReference<Node> weak;
    static byte[] garbage;

    static void stop() {}

    /** The young nodes 1 to 7, each of which is reached in another way. */
    static int young() {
        System.gc();
        Node list = new Node(1, new Node(2, null));
        Node alias = list;
        anchor.next = new Node(3, null);
        table[700] = new Node(4, list);
        soft = new SoftReference<>(new Node(5, null));
        weak = new WeakReference<>(new Node(6, null));
        Node locked = new Node(7, null);
        synchronized (locked) {
            stop();
            for (int i = 0; i < 100; i++) {
                garbage = new byte[64 << 10];
            }
        }
        return list.next.value + alias.value + anchor.next.value + table[700].value + locked.hashCode();
    }

    static void chain(int length) {
        Node last = anchor;
        for (int i = 1; i <= length; i++) {
            last = last.next = new Node(i, null);
        }
        weak = new WeakReference<>(last);
        last = new Node(-1, null);
        stop();
        System.gc();
    }

    /** Overwrites the only reference to an old node while G1 is marking. */
    static void marking() {
        anchor.next = new Node(1, new Node(2, null));
        System.gc();
        garbage = new byte[600_000];
        anchor.next = new Node(3, null);
        stop();
        for (int i = 0; i < 250; i++) {
            garbage = new byte[64 << 10];
        }
    }
}
