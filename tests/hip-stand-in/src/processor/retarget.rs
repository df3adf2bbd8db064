//! Rewrites an LLVM module for an AMD GPU, in text form, so that it compiles for the CPU.

use space_device::{ENTRY_POINT, RuntimeError};

/// The name of a constant that is added to the module, and holds the size of the kernel's
/// parameter.
pub(super) const PARAMETER_BYTES: &str = "stand_in_parameter_bytes";

/// The annotations that apply only to the GPU. Each is removed up to its closing parenthesis.
const DROPPED: [&str; 4] = [", addrspace(", " addrspace(", " syncscope(", " byref("];

/// Merges all address spaces into one, and replaces each GPU intrinsic with a call of an ordinary
/// function.
///
/// The kernel's only parameter must be a structure. The rewritten kernel takes a pointer to it.
pub(super) fn to_processor(module: &str) -> Result<String, RuntimeError> {
    let entry =
        module.lines().find(|line| line.starts_with("define") && line.contains(ENTRY_POINT));
    let parameter = entry.and_then(|line| Some(line.split_once("byref(")?.1.split_once(')')?.0));
    let parameter = parameter.ok_or_else(|| RuntimeError::new("the kernel takes no structure"))?;

    let mut text = String::new();
    for line in module.lines() {
        // Attribute groups can be dropped, because LLVM treats an undefined group as empty.
        if !["target ", "attributes ", "@llvm.compiler.used"]
            .iter()
            .any(|start| line.starts_with(start))
        {
            text += &DROPPED.into_iter().fold(line.to_owned(), without);
            text.push('\n');
        }
    }
    let text = text.replace("addrspacecast", "bitcast").replace("amdgpu_kernel ", "");
    // The host writes to the GPU's constant memory, so that memory must be writable here.
    let text = text.replace("externally_initialized constant", "externally_initialized global");
    let end = format!("getelementptr ({parameter}, ptr null, i32 1)");
    let size = format!("@{PARAMETER_BYTES} = constant i64 ptrtoint (ptr {end} to i64)\n");
    Ok(with_plain_calls(&text) + &size)
}

fn without(mut line: String, first: &str) -> String {
    while let Some(start) = line.find(first)
        && let Some(length) = line[start..].find(')')
    {
        line.replace_range(start..=start + length, "");
    }
    line
}

/// Renames the GPU's intrinsics. For example, `@llvm.amdgcn.s.barrier` becomes `@amdgcn_s_barrier`.
fn with_plain_calls(text: &str) -> String {
    let mut pieces = text.split("@llvm.amdgcn.");
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (name, rest) = piece.split_at(piece.find('(').unwrap_or_default());
        text.extend(["@amdgcn_", &name.replace('.', "_"), rest]);
    }
    text
}

#[cfg(test)]
mod tests {
    use super::to_processor;

    #[test]
    fn nothing_of_the_gpu_is_left() {
        let module = "target triple = \"amdgcn-amd-amdhsa\"\n\
            define amdgpu_kernel void @granum_kernel(ptr addrspace(4) byref(%A) %0) {\n\
            %2 = alloca i32, align 4, addrspace(5)\n\
            fence syncscope(\"workgroup\") release\n\
            call void @llvm.amdgcn.s.barrier()\n";
        assert_eq!(
            to_processor(module).unwrap(),
            "define void @granum_kernel(ptr %0) {\n\
            %2 = alloca i32, align 4\n\
            fence release\n\
            call void @amdgcn_s_barrier()\n\
            @stand_in_parameter_bytes = constant i64 ptrtoint (ptr getelementptr (%A, ptr null, i32 1) to i64)\n"
        );
    }
}
