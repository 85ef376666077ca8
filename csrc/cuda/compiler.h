#pragma once

#include "cuda/driver.h"
#include "engine/source.h"

namespace tk::cuda {

struct Compiled {
  std::string image;  ///< A cubin, or PTX for a GPU that is newer than NVRTC.
  std::string log;    ///< Includes each kernel's registers and spills.
};

/// `architecture` is as in sm_90. Needs no GPU.
Compiled compile(const Source& source, int architecture, const Nvrtc& nvrtc = Nvrtc::get());

/// The image from the disk cache, or else compiled and put there.
std::string cached_image(const Source& source, int architecture, const Nvrtc& nvrtc = Nvrtc::get());

}  // namespace tk::cuda
