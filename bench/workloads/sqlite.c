// Runs the SQL on standard input against a new database file and prints every row.
#include <stdio.h>

#include "sqlite3.h"

static char script[1 << 20];

static int print_row(void *unused, int columns, char **values, char **names) {
  for (int i = 0; i < columns; i++)
    printf("%s%c", values[i] ? values[i] : "NULL", i + 1 < columns ? '|' : '\n');
  return 0;
}

int main(void) {
  sqlite3 *db;
  fread(script, 1, sizeof script - 1, stdin);
  if (sqlite3_open("test.db", &db) || sqlite3_exec(db, script, print_row, NULL, NULL)) {
    fprintf(stderr, "%s\n", sqlite3_errmsg(db));
    return 1;
  }
  return sqlite3_close(db);
}
