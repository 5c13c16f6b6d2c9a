// Runs that leave no trace, for the gradient checker.
#pragma once

#include <vector>

#include "ebb/session.h"

namespace ebb {

/// As Session::prepare(), but the runs change no variable and advance no random stream. Defined
/// with the Session.
Callable prepare_trial(Session& session, const Outputs& feeds, const std::vector<Fetch>& fetches);

}  // namespace ebb
