/** Static and instance fields: main runs getstatic, putstatic, getfield and putfield. */
public class Account {
    static int spare = 100;

    int balance;

    public static void main(String[] args) {
        Account account = new Account();

        // The first pass resolves each field and rewrites the instance accesses; the others run the fast forms.
        for (int pass = 0; pass < 3; pass++) {
            spare = spare - 10;                     // getstatic, putstatic
            account.balance = account.balance + 10; // getfield, putfield
        }

        System.out.print("spare: ");
        System.out.println(spare);
        System.out.print("balance: ");
        System.out.println(account.balance);
    }
}
