#pragma once

void virtual_reset_in_child(void);
