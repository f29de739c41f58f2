// Calls plugins in loaders of several kinds for each line of input, and prints what those loaders
// were asked that the job alone never asks. Each line also loads every plugin again, in a new loader.
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Function;

public class Loaders {
    static final Set<String> ALLOWED = Set.of("java.lang.Object", "java.util.function.Function");
    static final List<String> unexpected = new CopyOnWriteArrayList<>();

    public static class Guarded implements Function<Object, Object> {
        public Object apply(Object value) {
            return value;
        }
    }

    public static class Seen implements Function<Object, Object> {
        public Object apply(Object value) {
            return value;
        }
    }

    // Verifying this loads the two classes.
    public static class Unlinked {
        static Plain widen(AllowList loader) {
            return loader;
        }
    }

    static class Plain extends ClassLoader {
        Plain(ClassLoader parent) {
            super(parent);
        }

        @Override
        protected Class<?> findClass(String name) throws ClassNotFoundException {
            unexpected.add(name);
            throw new ClassNotFoundException(name);
        }

        Class<?> define(String name) throws IOException {
            try (InputStream file = Loaders.class.getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            }
        }
    }

    static class AllowList extends Plain {
        AllowList() {
            super(null);
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            return ALLOWED.contains(name) ? super.loadClass(name, resolve) : findClass(name);
        }
    }

    @SuppressWarnings("unchecked")
    static Function<Object, Object> plugin(Plain loader, String name) throws Exception {
        return (Function<Object, Object>) loader.define(name).getConstructor().newInstance();
    }

    static List<Function<Object, Object>> plugins() throws Exception {
        Plain oneArgument = new Plain(null) {
            @Override
            public Class<?> loadClass(String name) throws ClassNotFoundException {
                return ALLOWED.contains(name) ? super.loadClass(name) : findClass(name);
            }
        };
        Plain locking = new Plain(null) {
            @Override
            protected Object getClassLoadingLock(String name) {
                if (!ALLOWED.contains(name)) unexpected.add(name);
                return this;
            }
        };
        Plain inheriting = new AllowList() {}, child = new Plain(new AllowList());
        List<Function<Object, Object>> plugins = new ArrayList<>();
        for (Plain loader : List.of(new AllowList(), oneArgument, locking, inheriting, child))
            plugins.add(plugin(loader, "Loaders$Guarded"));
        plugins.add(plugin(new Plain(null), "Loaders$Seen"));
        plugins.add(value -> java.sql.Date.valueOf("2020-02-02")); // in a module and loader of its own
        return plugins;
    }

    static Class<?> unlinked;

    public static void main(String[] args) throws Exception {
        unlinked = new Plain(null).define("Loaders$Unlinked");
        List<Function<Object, Object>> plugins = plugins();
        System.out.println("ready");
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in));
        for (String line; (line = input.readLine()) != null; ) {
            plugins.addAll(plugins());
            for (Function<Object, Object> plugin : plugins) plugin.apply(line);
            System.out.println("unexpected " + unexpected);
        }
    }
}
