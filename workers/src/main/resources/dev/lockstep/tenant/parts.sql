-- Each root object with a digest of all the catalog rows that make it up, and of those of its parts.
--   {roots}     a query of their catalogs and OIDs
--   {rows}      a case for each catalog, with the rows of a part
--   {wanted}    a condition on the part d
--   {described} what else counts of a part
WITH RECURSIVE parts (root_class, root, class, id) AS (
  SELECT class::oid, id::oid, class::oid, id::oid FROM ({roots}) roots (class, id)
  UNION
  SELECT root_class, root, d.classid, d.objid
  FROM parts, LATERAL (
    SELECT classid, objid FROM pg_catalog.pg_depend d
    WHERE refclassid = class AND refobjid = id AND deptype IN ('a', 'i') AND {wanted}
      -- A tenant may have a partition of a shared table, and put its own tables into a publication.
      AND (classid <> 'pg_catalog.pg_class'::pg_catalog.regclass OR (SELECT relkind IN ('i', 'I', 'S', 'c', 't') FROM pg_catalog.pg_class WHERE oid = objid))
    OFFSET 0) d
  WHERE class <> ALL ('{pg_catalog.pg_namespace, pg_catalog.pg_publication}'::pg_catalog.regclass[]))
SELECT root_class, root, pg_catalog.md5(pg_catalog.string_agg(pg_catalog.concat(class, '/', id, {described}, CASE class {rows} END), ' ' ORDER BY class, id))
FROM parts GROUP BY 1, 2
