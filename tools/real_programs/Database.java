import java.nio.file.*;
import java.sql.*;
import java.util.*;

/** Fills a database on disk through JDBC, reopens it and queries it. In the URL, %s stands for its directory. */
public class Database {
    public static void main(String[] args) throws Exception {
        String url = args[0].formatted(Files.createTempDirectory(Path.of("").toAbsolutePath(), "database"));
        try (Connection db = DriverManager.getConnection(url, "SA", ""); Statement sql = db.createStatement()) {
            sql.execute("create table town (id int primary key, name varchar(20) unique)");
            sql.execute("create table sale (id int primary key, town int references town, price decimal(9, 2), sold date)");
            sql.execute("create index by_price on sale (price)");
            sql.execute("insert into town values (0, 'Zürich'), (1, '東京'), (2, 'Lima'), (3, 'Oslo')");
            db.setAutoCommit(false);
            Random random = new Random(3);
            try (PreparedStatement insert = db.prepareStatement("insert into sale values (?, ?, ?, ?)")) {
                for (int id = 0; id < 5000; id++) {
                    insert.setInt(1, id);
                    insert.setInt(2, random.nextInt(4));
                    insert.setBigDecimal(3, java.math.BigDecimal.valueOf(random.nextInt(100_000), 2));
                    insert.setObject(4, java.time.LocalDate.ofEpochDay(18_000 + random.nextInt(1000)));
                    insert.addBatch();
                }
                insert.executeBatch();
            }
            db.commit();
            System.out.println(sql.executeUpdate("delete from sale where price < 500") + " deleted, and rolled back");
            db.rollback();
            try {
                sql.execute("insert into sale values (-1, 9, 0, null)");
            } catch (SQLException e) {
                System.out.println(e.getClass() + " " + e.getSQLState());
            }
            sql.execute("shutdown");
        }
        try (Connection db = DriverManager.getConnection(url, "SA", ""); Statement sql = db.createStatement()) {
            print(sql.executeQuery("""
                select name, extract(year from sold) y, count(*), sum(price) from sale join town on sale.town = town.id
                group by name, extract(year from sold) order by name, y"""));
            print(sql.executeQuery("select * from sale where price > (select max(price) - 1 from sale) order by id"));
            sql.execute("shutdown");
        }
    }

    static void print(ResultSet rows) throws SQLException {
        while (rows.next()) {
            StringJoiner line = new StringJoiner(" | ");
            for (int column = 1; column <= rows.getMetaData().getColumnCount(); column++) line.add(rows.getString(column));
            System.out.println(line);
        }
    }
}
