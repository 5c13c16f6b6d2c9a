// An operation in the making.
#pragma once

#include "c_api/graph.h"

struct TF_OperationDescription {
  /// One call of TF_AddInput or TF_AddInputList.
  struct Argument {
    int count;
    bool is_list;
  };

  std::shared_ptr<ebb::c_api::NodeTable> table;
  std::unique_ptr<TF_Operation> oper;
  std::vector<Argument> arguments;
  std::set<std::string> colocation_groups;
  std::exception_ptr mistake;  ///< The first, kept for TF_FinishOperation.
};
