// Where the page begins.

import { readData } from "./data.js";
import { openResultsPage } from "./results_page.js";
import { RunPage } from "./run_page.js";
import { restoreTheme } from "./theme.js";

restoreTheme();
const pageData = readData();
if (pageData.kind === "run") new RunPage(pageData).open();
else openResultsPage(pageData);
