// What every file of ops includes.
#pragma once

#include "ebb/ops/array.h"
#include "ebb/ops/math.h"
#include "graph/emit.h"
#include "graph/op_def.h"
#include "ops/families.h"
#include "tensor/fail.h"
