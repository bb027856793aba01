INSERT INTO product (name) VALUES ('Kettle');
