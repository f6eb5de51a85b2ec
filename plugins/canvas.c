// A plugin in plain C: a grid of characters. It includes one header and links to nothing of Moonwire's.
#define _POSIX_C_SOURCE 200809L

#include <moonwire_plugin.h>
#include <stdio.h>
#include <string.h>

#ifdef _WIN32
#include <io.h>
#else
#include <unistd.h>
#endif

enum { MAX_WIDTH = 200, MAX_HEIGHT = 60 };

// What an empty cell shows. Try '.'.
static const char BLANK = ' ';

typedef struct Canvas {
  int32_t width;
  int32_t height;
  char cells[MAX_HEIGHT][MAX_WIDTH];
} Canvas;

static mw_status fail(const mw_call *call, const char *message) { return call->host->fail(message, strlen(message)); }

// The host has checked each argument against the descriptors below, and owns the memory of the result.
static mw_status canvas_new(const mw_call *call, const mw_slot *args, mw_slot *results) {
  Canvas *canvas = results[0].p;
  if (args[0].i < 1 || args[0].i > MAX_WIDTH || args[1].i < 1 || args[1].i > MAX_HEIGHT) {
    return fail(call, "a canvas is from 1 by 1 to 200 by 60");
  }
  canvas->width = (int32_t)args[0].i;
  canvas->height = (int32_t)args[1].i;
  memset(canvas->cells, BLANK, sizeof canvas->cells);
  return MW_OK;
}

static mw_status canvas_clear(const mw_call *call, const mw_slot *args, mw_slot *results) {
  Canvas *canvas = args[0].p;
  (void)call, (void)results;
  memset(canvas->cells, BLANK, sizeof canvas->cells);
  return MW_OK;
}

static mw_status canvas_plot(const mw_call *call, const mw_slot *args, mw_slot *results) {
  Canvas *canvas = args[0].p;
  const double x = args[1].f;
  const double y = args[2].f;
  (void)results;
  if (args[3].text.len != 1) return fail(call, "a glyph is one ASCII character");
  if (x >= 0 && x < canvas->width && y >= 0 && y < canvas->height) canvas->cells[(int)y][(int)x] = args[3].text.ptr[0];
  return MW_OK;
}

static mw_status canvas_row(const mw_call *call, const mw_slot *args, mw_slot *results) {
  const Canvas *canvas = args[0].p;
  if (args[1].i < 1 || args[1].i > canvas->height) return fail(call, "the canvas has no such row");
  results[0].text = (mw_span){canvas->cells[args[1].i - 1], (size_t)canvas->width};
  return MW_OK;
}

static mw_status is_terminal(const mw_call *call, const mw_slot *args, mw_slot *results) {
  (void)call, (void)args;
  results[0].i = isatty(fileno(stdout));
  return MW_OK;
}

static const mw_field FIELDS[] = {
    {.name = "width", .type_name = "i32", .offset = offsetof(Canvas, width), .flags = MW_FIELD_READ_ONLY},
    {.name = "height", .type_name = "i32", .offset = offsetof(Canvas, height), .flags = MW_FIELD_READ_ONLY},
    {.name = "cells", .type_name = "Cells", .offset = offsetof(Canvas, cells), .flags = MW_FIELD_PRIVATE},
};

static const mw_type TYPES[] = {
    {.name = "Cells", .kind = MW_KIND_INTERNAL, .size = sizeof(char[MAX_HEIGHT][MAX_WIDTH]), .align = 1},
    {.name = "Canvas",
     .kind = MW_KIND_OBJECT,
     .size = sizeof(Canvas),
     .align = sizeof(int32_t),
     .fields = FIELDS,
     .field_count = MW_COUNT(FIELDS)},
};

#define PARAMS(...) .params = (const mw_param[]){__VA_ARGS__}, .param_count = MW_COUNT(((mw_param[]){__VA_ARGS__}))
#define RESULT(type) .results = &(const mw_param){.type_name = (type)}, .result_count = 1
#define METHOD .owner = "Canvas", .role = MW_ROLE_METHOD

static const mw_icall ICALLS[] = {
    {.name = "new",
     .owner = "Canvas",
     .role = MW_ROLE_CONSTRUCTOR,
     .thunk = canvas_new,
     PARAMS({"width", "i32", 0}, {"height", "i32", 0}),
     RESULT("Canvas")},
    {.name = "clear", METHOD, .thunk = canvas_clear, PARAMS({"self", "Canvas", MW_PARAM_MUTABLE})},
    {.name = "plot",
     METHOD,
     .thunk = canvas_plot,
     PARAMS({"self", "Canvas", MW_PARAM_MUTABLE}, {"x", "f64", 0}, {"y", "f64", 0}, {"glyph", "text", 0})},
    {.name = "row", METHOD, .thunk = canvas_row, PARAMS({"self", "Canvas", 0}, {"row", "i32", 0}), RESULT("text")},
    {.name = "is_terminal", .thunk = is_terminal, RESULT("bool")},
};

MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  static const mw_module module = {
      .abi = MW_ABI,
      .name = "canvas",
      .types = TYPES,
      .type_count = MW_COUNT(TYPES),
      .icalls = ICALLS,
      .icall_count = MW_COUNT(ICALLS),
  };
  (void)host;
  return &module;
}
