#pragma once

void contexts_reset_in_child(void);
