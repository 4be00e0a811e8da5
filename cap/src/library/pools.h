// The driver reserves memory for pools and graphs by itself, so they are charged with what it says they hold.
#pragma once

// Brings the charges of all pools and graphs up to date. During a stream capture these three ask the driver nothing.
void pools_refresh(void);

// The same for the graphs alone. It costs nothing in a process whose graphs allocate no memory.
void graphs_refresh(void);

// Makes the pools give back what they do not use, as the driver does before it reports that memory has run out.
void pools_shrink(void);

void pools_reset_in_child(void);
