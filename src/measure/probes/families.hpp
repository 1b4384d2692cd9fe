// Each of these writes a small random network of one family.
#pragma once

#include "measure/probes/network.hpp"

namespace archcast::measure {

/// One or two stages of the blocks that image networks are made of.
void write_convolutional(ProbeNetwork& net);
/// A chain of operators that no product is among, or few.
void write_plain_operators(ProbeNetwork& net);
/// One-dimensional convolutions and recurrent layers, as for sound.
void write_signal(ProbeNetwork& net);

enum class TransformerUse : std::uint8_t { text, vision, decode_step };
/// With `fused`, its attention is one operator of ONNX Runtime's.
void write_transformer(ProbeNetwork& net, TransformerUse use, bool fused);

}  // namespace archcast::measure
