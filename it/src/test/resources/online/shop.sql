CREATE TABLE customers (id int PRIMARY KEY, name text);
CREATE TABLE orders (
  id serial PRIMARY KEY,
  customer int,
  total numeric(10, 2) NOT NULL DEFAULT 0,
  state varchar(10),
  note text);
CREATE TABLE items (
  id int GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  "order" int REFERENCES orders ON DELETE CASCADE,
  count smallint CHECK (count > 0));
INSERT INTO customers SELECT g, 'c' || g FROM generate_series(1, 10) g;
INSERT INTO orders (customer, total, state, note) SELECT g % 10 + 1, g * 1.25, 'open', g FROM generate_series(1, 250) g;
INSERT INTO items ("order", count) SELECT g, 1 FROM generate_series(1, 250) g;
