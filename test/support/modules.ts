/** The ways in which scripts begin before they call `module`. Each must stop at the first failure. */
export const SCRIPT_STARTS = [
  '#!/bin/bash\nset -eu',
  '#!/usr/bin/env bash\nset -e',
  '#!/bin/sh\nset -e',
  '#!/bin/bash -l\nset -e',
  '#!/bin/bash --login\nset -e',
  '#!/bin/sh -l\nset -e',
  '#!/bin/bash -e\nsource /etc/profile.d/modules.sh',
  '#!/bin/bash -e\n. /etc/profile.d/lmod.sh',
  '#!/bin/bash -le\nsource /etc/profile.d/modules.sh\nsource "/etc/profile.d/z00_lmod.sh"',
  '#!/bin/bash\n. /etc/profile\nset -e',
  '#!/bin/bash -e\n. $MODULESHOME/init/bash',
  '#!/bin/bash -e\nstart() { source /usr/share/Modules/init/bash; }\nstart',
  '#!/bin/sh -e\n. /etc/profile.d/modules.sh\n. /etc/profile.d/lmod.sh',
  '#!/bin/sh -e\nsource /etc/profile.d/modules.sh',
];
