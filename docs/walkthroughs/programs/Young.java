public class Young {
    static class Node {
        int value;
        Node next;

        Node(int value, Node next) {
            this.value = value;
            this.next = next;
        }
    }

    static Node anchor = new Node(0, null);
    static byte[] garbage;

    public static void main(String[] args) {
        System.gc(); // anchor is old from here on
        Node list = new Node(1, new Node(2, null));
        Node alias = list;
        anchor.next = new Node(3, null);
        for (int i = 0; i < 400; i++) {
            garbage = new byte[8192];
        }
        System.out.println(list.next.value + anchor.next.value + alias.value);
    }
}
