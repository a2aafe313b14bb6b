// pages.py joins these modules into one script, so their top-level names must all differ.

import { startCurves } from "./curves.js";
import { startFindings } from "./findings.js";
import { startMap } from "./map.js";
import { startSaving } from "./saving.js";
import { startTerms } from "./terms.js";
import { startTiles } from "./tiles.js";
import { startViewer } from "./viewer.js";

startTiles();
startViewer();
startFindings();
startMap();
startCurves();
startSaving();
startTerms();
document.documentElement.classList.add("scripted");
