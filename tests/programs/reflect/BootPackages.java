import java.lang.reflect.Proxy;
import java.util.*;

/** The packages of the boot loader's generated classes have no Package, and JOL accepts the VM's name. */
public class BootPackages {
    public static void main(String[] args) {
        Object proxy = Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (self, method, values) -> null);
        var packages = Arrays.asList(Package.getPackages());
        System.out.println("nulls " + Collections.frequency(packages, null));
        var names = new HashSet<String>();
        for (Package each : packages) names.add(each.getName());
        System.out.println(names.contains("java.lang.reflect") + " " + names.contains(proxy.getClass().getPackageName()));
        System.out.println(System.getProperty("java.vm.name").matches(".*(OpenJDK|HotSpot).*"));
    }
}
