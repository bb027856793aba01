/* A provider of security labels that accepts every label. PostgreSQL comes with none that runs without SELinux. */
#include "postgres.h"
#include "fmgr.h"
#include "commands/seclabel.h"

PG_MODULE_MAGIC;

static void accept_any(const ObjectAddress *object, const char *label) {}

PGDLLEXPORT void _PG_init(void) { register_label_provider("Any label", accept_any); }
