/* jetfuse: differentiates, fuses and compiles small computation graphs at run time. */
#ifndef JETFUSE_JETFUSE_H
#define JETFUSE_JETFUSE_H

#include <jetfuse/arrays.h>
#include <jetfuse/base.h>
#include <jetfuse/buffer.h>
#include <jetfuse/builtins.h>
#include <jetfuse/device.h>
#include <jetfuse/export.h>
#include <jetfuse/geometry.h>
#include <jetfuse/graph.h>
#include <jetfuse/lang.h>
#include <jetfuse/model.h>
#include <jetfuse/program.h>
#include <jetfuse/ranks.h>
#include <jetfuse/recipe.h>
#include <jetfuse/train.h>

#endif
