-- Inserts, indexes, joins, groups, windows and updates, on rows made by a fixed hash.
CREATE TABLE customers(id INTEGER PRIMARY KEY, name TEXT, region INTEGER);
CREATE TABLE orders(id INTEGER PRIMARY KEY, customer INTEGER, amount REAL, note TEXT);
INSERT INTO customers
  SELECT value, printf('customer %x', value * 2654435761 % 1000003), value % 37
  FROM generate_series(1, 10000);
INSERT INTO orders
  SELECT value, 1 + value * 48271 % 10000, value * 16807 % 99991 / 100.0,
         printf('item %d of lot %x', value % 977, value * 69621 % 65521)
  FROM generate_series(1, 240000);
CREATE INDEX orders_by_customer ON orders(customer, amount);
SELECT region, count(*), round(avg(amount), 2), max(note)
  FROM orders JOIN customers ON customers.id = customer GROUP BY region;
SELECT count(DISTINCT substr(note, 6)) FROM orders WHERE note LIKE '%lot %a%';
SELECT sum(place) FROM
  (SELECT rank() OVER (PARTITION BY customer ORDER BY amount) AS place FROM orders);
UPDATE orders SET amount = amount * 1.1 WHERE id % 3 = 0;
SELECT name, (SELECT sum(amount) FROM orders WHERE customer = customers.id) AS total
  FROM customers ORDER BY total DESC LIMIT 10;
DROP TABLE orders;
DROP TABLE customers;
