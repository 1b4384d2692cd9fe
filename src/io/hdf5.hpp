#pragma once

#include <functional>
#include <highfive/highfive.hpp>

#include "core/files.hpp"

/// What the HDF5 formats share. Only files of `io` include this.
namespace archcast::io {

/// Has `fill` build the file in memory, as HDF5 copes badly with a full disk, and then writes it in one step.
void write_hdf5(const Path& path, const std::string& format, int version,
                const std::function<void(HighFive::File&)>& fill);
/// Turns HDF5's errors into a UserError that names the file, and refuses a newer version.
void read_hdf5(const Path& path, const std::string& what, int newest,
               const std::function<void(const HighFive::File&)>& use);

/// Refuses a data set that claims far more than its compressed bytes could hold.
HighFive::DataSet open_dataset(const HighFive::Group& group, const std::string& name);

}  // namespace archcast::io
