import java.util.ArrayList;
import java.util.List;

/** One of 500 prices ends up negative. docs/walkthroughs/finding-a-values-origin.md finds out why. */
public class Shop {
    static class Item {
        final String name;
        int price;

        Item(String name, int price) {
            this.name = name;
            this.price = price;
        }
    }

    static int discount(int price, int percent) {
        int cents = price * percent / 100;
        return price - cents;
    }

    static void startSale(List<Item> items) {
        for (int i = 0; i < items.size(); i++) {
            int percent = 10 + i % 7 * (i % 319 / 318 * 40);
            items.get(i).price = discount(items.get(i).price, percent);
        }
    }

    static void report(Item bad) {
        System.out.println(bad.name + " costs " + bad.price);
    }

    public static void main(String[] args) {
        List<Item> items = new ArrayList<>();
        for (int i = 0; i < 500; i++) items.add(new Item("item " + i, 1000 + i));
        System.out.println("The sale starts");
        startSale(items);
        System.gc(); // every item moves
        for (Item item : items) {
            if (item.price < 0) report(item);
        }
    }
}
