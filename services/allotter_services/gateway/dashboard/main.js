// Wires the page together.

import { showDetails } from "./details/dialog.js";
import { showNoAnswer, watchPool } from "./frame/freshness.js";
import { offerPools } from "./frame/pools.js";
import { offerSearch } from "./frame/search.js";
import { openSession } from "./frame/session.js";
import { showViews } from "./frame/views.js";
import { showMap } from "./map/panel.js";
import { showActivity } from "./panels/activity.js";
import { showCalendar } from "./panels/calendar.js";
import { showFree } from "./panels/free.js";
import { showQueues } from "./panels/queues.js";
import { showUsage } from "./panels/usage.js";
import { showWaiting } from "./panels/waiting.js";
import { showWork } from "./panels/work.js";

await openSession(showNoAnswer);
showViews();
offerPools();
offerSearch();
for (const show of [showFree, showMap, showQueues, showWaiting, showActivity, showWork, showUsage, showCalendar])
  show();
showDetails();
watchPool();
