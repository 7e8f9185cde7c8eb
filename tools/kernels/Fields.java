/** Reads and writes of static and instance fields, references among them. */
public class Fields extends Kernel {
    static int total;

    static final class Node {
        Node next;
        Node visitor;
        int count;
        long sum;
    }

    @Override
    long run(int steps) {
        Node node = new Node();
        node.next = new Node();
        node.next.next = node;
        for (int i = 0; i < steps; i++) {
            node.count++;
            node.sum += total;
            total += node.count;
            node.next.visitor = node;
            node = node.next;
        }
        return node.sum + total;
    }

    public static void main(String[] args) {
        new Fields().measure(args);
    }
}
