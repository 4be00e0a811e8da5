// How the cards are connected. The first half of them are in one NUMA node, and the second half in another.
#include "nvml/call.h"

static bool is_peer(const Call *call, nvmlDevice_t peer) { return index_of(peer) < call->node->card_count; }

static bool share(uint32_t group, uint32_t peer_group) { return group && group == peer_group; }

static uintptr_t numa_node_of(const Node *node, nvmlDevice_t device) { return index_of(device) * 2 / node->card_count; }

nvmlReturn_t nvmlDeviceGetP2PStatus(nvmlDevice_t device1, nvmlDevice_t device2, nvmlGpuP2PCapsIndex_t p2pIndex,
                                    nvmlGpuP2PStatus_t *p2pStatus) {
    CARD_CALL(device1, p2pStatus && is_peer(&call, device2));
    bool works = p2pIndex != NVML_P2P_CAPS_INDEX_NVLINK ||
                 share(call.card->nvlink_group, call.node->cards[index_of(device2)].nvlink_group);
    *p2pStatus = works ? NVML_P2P_STATUS_OK : NVML_P2P_STATUS_NOT_SUPPORTED;
    return NVML_SUCCESS;
}

nvmlReturn_t nvmlDeviceGetTopologyCommonAncestor(nvmlDevice_t device1, nvmlDevice_t device2,
                                                 nvmlGpuTopologyLevel_t *pathInfo) {
    CARD_CALL(device1, pathInfo && is_peer(&call, device2));
    if (share(call.card->pcie_switch, call.node->cards[index_of(device2)].pcie_switch)) {
        *pathInfo = NVML_TOPOLOGY_SINGLE;
    } else {
        bool near = numa_node_of(call.node, device1) == numa_node_of(call.node, device2);
        *pathInfo = near ? NVML_TOPOLOGY_NODE : NVML_TOPOLOGY_SYSTEM;
    }
    return NVML_SUCCESS;
}
